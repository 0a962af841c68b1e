import Cryptography
import ThumblatchModel

/// Checks an export line by line, in constant memory, and finds the first entry at fault.
public struct AuditVerifier {
  private let key: PublicKey
  private let earlier: AuditSeal?
  private var seal: (value: AuditSeal, line: Int)?
  /// The ends of the run of good entries that the file begins with.
  private var start: (sequence: Int64, line: Int)?
  private var end: (head: AuditHead, line: Int)?
  /// Why that run ended.
  private var fault: AuditFault?
  private var lowestSequence: Int64 = .max
  /// The hash that this log has for the earlier seal's last entry.
  private var joint: String?

  /// With `earlier`, the log must also hold that seal's last entry.
  public init(key: PublicKey, continuing earlier: AuditSeal? = nil) {
    self.key = key
    self.earlier = earlier
  }

  /// Takes the next line that is not blank.
  public mutating func read(_ bytes: Bytes, line: Int) throws(ThumblatchError) {
    switch try ExportLine(bytes, key: key) {
    case .seal(let value) where seal == nil:
      seal = (value, line)
    case .entry(let head, let previous, isIntact: true):
      lowestSequence = min(lowestSequence, head.sequence)
      if fault == nil {
        follow(head, previous: previous, line: line)
      } else if fault?.kind == .dropped, fault?.entry == head.sequence {
        fault = .misplaced(head.sequence, line: fault?.line)
      } else if let line = fault?.line, line != end?.line, fault == .edited(head.sequence, line: line) {
        // The entry itself is here after all, so the bad line is not what became of it.
        fault = .unsealed(line: line)
      }
    case .entry, .seal, .unreadable:
      fault =
        fault ?? (seal == nil ? .edited(end.map { $0.head.sequence + 1 }, line: line) : .unsealed(line: line))
    }
  }

  /// The seal, if the export is exactly what it covers. Else it throws an `AuditFault`.
  public func finish() throws -> AuditSeal {
    guard seal != nil || lowestSequence != .max else {
      throw ThumblatchError(
        .invalidRequest, "This is not an audit export in JSON Lines. Write one with: thumblatch audit export")
    }
    guard let (seal, line) = seal else {
      let reached: String = end.map { " after entry \($0.head.sequence)" } ?? ""
      throw AuditFault(
        .truncated, entry: end.map { $0.head.sequence + 1 }, line: fault?.line,
        "The export has no seal: it is cut off or damaged\(reached), and nothing in it is proved.")
    }
    guard seal.isSigned(by: key) else {
      throw AuditFault(
        .badSeal, line: line,
        "The seal was not signed with this key: the key is another device's, or the seal was edited.")
    }
    try checkChain(against: seal, line: line)
    if let earlier { try checkJoint(of: earlier, seal) }
    return seal
  }

  private mutating func follow(_ head: AuditHead, previous: String, line: Int) {
    if let (last, lastLine) = end {
      if head.sequence <= last.sequence {
        fault = AuditFault(
          .inserted, entry: head.sequence, line: line,
          "Entry \(head.sequence) on line \(line) is repeated or was put in.")
      } else if head.sequence > last.sequence + 1 {
        fault = .dropped(last.sequence + 1, upTo: head.sequence - 1, line: line)
      } else if previous != last.hash {
        // Trust runs back from the seal, so of two entries that disagree the earlier is at fault.
        fault = .edited(last.sequence, line: lastLine)
      }
    }
    guard fault == nil else { return }
    (start, end) = (start ?? (head.sequence, line), (head, line))
    if head.sequence == earlier?.last { joint = head.hash }
    if head.sequence - 1 == earlier?.last { joint = previous }
  }

  private func checkChain(against seal: AuditSeal, line: Int) throws(AuditFault) {
    guard let start, let end else {
      if let line = fault?.line, lowestSequence <= seal.first { throw .unsealed(line: line) }
      throw fault?.kind == .edited
        ? .edited(seal.first, line: fault?.line ?? line) : .dropped(seal.first, upTo: seal.last, line: line)
    }
    if start.sequence > seal.first {
      throw lowestSequence <= seal.first
        ? .misplaced(seal.first, line: start.line)
        : .dropped(seal.first, upTo: start.sequence - 1, line: start.line)
    }
    if start.sequence < seal.first { throw .unsealed(line: start.line) }
    if let fault, let line = fault.line, fault.kind == .edited, fault.entry ?? 0 > seal.last {
      throw .unsealed(line: line)
    }
    if let fault { throw fault }
    if end.head.sequence > seal.last { throw .unsealed(line: end.line) }
    if end.head.sequence < seal.last { throw .dropped(end.head.sequence + 1, upTo: seal.last, line: line) }
    guard end.head.hash == seal.hash else {
      throw AuditFault(
        .rewritten, entry: seal.last, line: end.line,
        "Entry \(seal.last) is not the one that was sealed. It or an earlier one was edited, and the hashes were computed again."
      )
    }
  }

  private func checkJoint(of earlier: AuditSeal, _ seal: AuditSeal) throws(AuditFault) {
    guard earlier.last <= seal.last else {
      throw AuditFault(
        .rolledBack, entry: seal.last + 1,
        "The log ends at entry \(seal.last), but had reached entry \(earlier.last) at \(earlier.time). It was cut back, or this export is the older of the two."
      )
    }
    guard let joint else {
      throw AuditFault(
        .unlinked, entry: earlier.last + 1,
        "The log begins at entry \(seal.first), and the earlier one ended at entry \(earlier.last). The entries between made way for newer ones, so nothing joins the two."
      )
    }
    guard joint == earlier.hash else {
      throw AuditFault(
        .rolledBack, entry: earlier.last,
        "Entry \(earlier.last) is not the one that was sealed at \(earlier.time). The log was cut back and then went on."
      )
    }
  }
}

extension AuditFault {
  /// The number is nil where no good entry came before it, until the seal says where the log begins.
  fileprivate static func edited(_ entry: Int64?, line: Int) -> AuditFault {
    AuditFault(
      .edited, entry: entry, line: line, "Entry \(entry ?? 0), on line \(line), was edited or is damaged.")
  }

  fileprivate static func dropped(_ first: Int64, upTo last: Int64, line: Int) -> AuditFault {
    let missing: String = first == last ? "Entry \(first) is" : "Entries \(first) to \(last) are"
    return AuditFault(.dropped, entry: first, line: line, "\(missing) missing before line \(line).")
  }

  fileprivate static func misplaced(_ entry: Int64, line: Int?) -> AuditFault {
    AuditFault(
      .reordered, entry: entry, line: line,
      "Entry \(entry) was moved: it belongs on line \(line ?? 0), and stands later.")
  }

  fileprivate static func unsealed(line: Int) -> AuditFault {
    AuditFault(.inserted, line: line, "Line \(line) was put in: the seal does not cover it.")
  }
}
