import Cryptography
import ThumblatchModel

/// One line of an export, before anything in it is trusted.
enum ExportLine {
  /// `isIntact` says that its members give the hash that it claims.
  case entry(AuditHead, previous: String, isIntact: Bool)
  case seal(AuditSeal)
  case unreadable

  /// Throws for a seal of a later format.
  init(_ bytes: Bytes, key: PublicKey) throws(ThumblatchError) {
    self = .unreadable
    guard let entry = try? JSON.decode(AuditEntry.self, from: bytes) else { return }
    // JSON parsers disagree on which of two members of one name counts, so another reader could be shown
    // a value that was never hashed.
    let isUnambiguous: Bool = Self.memberCount(in: bytes) == entry.members.count
    if case .number(let format) = entry.members["seal"], entry.head == nil {
      guard format <= AuditSeal.version else {
        throw ThumblatchError(
          .invalidRequest,
          "The export has format \(format), and this thumblatch reads up to \(AuditSeal.version). Install a newer version."
        )
      }
      guard format >= 1, isUnambiguous, Set(entry.members.keys) == AuditSeal.members,
        let seal = try? JSON.decode(AuditSeal.self, from: bytes)
      else { return }
      self = .seal(seal)
    } else if let head = entry.head, (1..<Int64.max).contains(head.sequence), let previous = entry["previous"]
    {
      self = .entry(head, previous: previous, isIntact: isUnambiguous && entry.isIntact(onDeviceWith: key))
    }
  }

  /// Of a valid, flat JSON object: the colons outside its strings.
  static func memberCount(in bytes: Bytes) -> Int {
    var (count, inString, escaped): (Int, Bool, Bool) = (0, false, false)
    for byte in bytes {
      if byte == UInt8(ascii: "\""), !escaped { inString.toggle() }
      if byte == UInt8(ascii: ":"), !inString { count += 1 }
      escaped = byte == UInt8(ascii: "\\") && !escaped
    }
    return count
  }
}

extension AuditSeal {
  fileprivate static let members: Set<String> = [
    "seal", "device", "first", "last", "hash", "time", "signature",
  ]

  /// Reads the last line of an earlier export, which `key` must have signed.
  public init(endingEarlierExport line: Bytes, key: PublicKey) throws {
    guard case .seal(let seal) = try ExportLine(line, key: key) else {
      throw ThumblatchError(.invalidRequest, "The earlier export does not end in a seal.")
    }
    guard seal.isSigned(by: key) else {
      throw AuditFault(
        .badSeal,
        "The earlier seal was not signed with this key: it is another device's, or from before a reset, or it was edited."
      )
    }
    self = seal
  }

  func isSigned(by key: PublicKey) -> Bool { key.verifies(Bytes(signature), of: signedBytes) }
}
