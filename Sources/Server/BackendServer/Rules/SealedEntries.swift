import Audit
import BackendWire
import Posix
import ThumblatchModel

/// A stretch of audit log that is one chain, and that its device has sealed. Only the check can make one.
struct SealedEntries: Sendable {
  /// Why a batch failed the check.
  struct Flaw: Error {
    let fault: AuditFault.Kind
    let entry: Int64
    let message: String
  }

  private struct Link {
    let entry: AuditEntry
    let head: AuditHead
    let text: Bytes
  }

  private static let keptTouches: Int = 100

  private let links: [Link]
  private let seal: AuditSeal

  init(verifying batch: DeviceAPI.AuditBatch, of device: DeviceRecord) throws {
    guard !batch.entries.isEmpty else { throw Refusal(.invalidRequest, "\"entries\" is empty.") }
    guard let seal = try? JSON.decode(AuditSeal.self, from: Bytes(batch.seal.utf8)),
      (1...AuditSeal.version).contains(seal.seal)
    else { throw Refusal(.invalidRequest, "\"seal\" is not a seal of a format up to \(AuditSeal.version).") }
    guard seal.device == device.id, device.publicKey.verifies(Bytes(seal.signature), of: seal.signedBytes)
    else { throw Flaw(fault: .badSeal, entry: 0, message: "The seal is not this device's.") }
    var links: [Link] = []
    for line in batch.entries {
      guard let entry = try? JSON.decode(AuditEntry.self, from: Bytes(line.utf8)), let head = entry.head,
        (1..<Int64.max).contains(head.sequence)
      else { throw Refusal(.invalidRequest, "\"entries\" holds something that is not an entry.") }
      guard entry.isIntact(onDeviceWith: device.publicKey),
        links.last.map({ entry.follows($0.head) }) != false
      else {
        throw Flaw(
          fault: .edited, entry: head.sequence,
          message: "Entry \(head.sequence) does not give its hash, or does not follow the one before.")
      }
      links.append(Link(entry: entry, head: head, text: try JSON.encode(entry)))
    }
    guard links.last?.head == AuditHead(sequence: seal.last, hash: seal.hash) else {
      throw Flaw(
        fault: .rewritten, entry: links[0].head.sequence,
        message: "The entries do not end where the seal does.")
    }
    (self.links, self.seal) = (links, seal)
  }

  /// Stores those that are new, and flags where they do not join what came before.
  func append(
    toLogOf device: DeviceRecord, keeping retention: AuditRetention, in store: Store, at now: Moment
  ) throws -> AuditHead {
    var log: AuditLogRecord = try store.reports.auditLog(of: device)
    for link in links {
      guard try store.reports.addAuditEntry(link.text, hash: link.head.hash, at: log.position, of: device)
      else {
        continue
      }
      if let fault = fault(from: log.head, to: link) {
        try store.flag(AuditBreak(fault: fault, entry: link.head.sequence, found: now), of: device)
      }
      (log.head, log.position) = (link.head, log.position + Int64(link.text.count))
      if let isMiss = link.entry.isMissedTouch { log.touches.append(isMiss ? 1 : 0) }
      if link.entry["event"] == AuditRecord.Event.rostered.rawValue, let id = link.entry["subject"],
        id.isPlainName(limit: 64), let person = link.entry["detail"]
      {
        try store.reports.link(operator: id, toPerson: person, on: device)
      }
    }
    if log.head.hash == seal.hash { log.seal = try JSON.text(seal) }
    log.touches = log.touches.suffix(Self.keptTouches)
    try store.reports.save(log, of: device, at: now, keeping: retention.bytes)
    return log.head
  }

  private func fault(from head: AuditHead, to link: Link) -> AuditFault.Kind? {
    guard !link.entry.follows(head) else { return nil }
    guard link.head.sequence > head.sequence + 1 else { return .rolledBack }
    guard link.head.sequence == seal.first else { return .dropped }
    // If the device had already dropped its oldest entries when it joined, their absence is no fault.
    return head == .origin ? nil : .unlinked
  }
}

extension Store {
  /// Records a break in a device's log. Only its first hundred are kept, so that later ones cannot hide them.
  func flag(_ fault: AuditBreak, of device: DeviceRecord) throws {
    guard try reports.auditBreaks(of: device).count < 100, try reports.add(fault, of: device) else { return }
    Log.warning(
      "the audit log of device \(device.id) breaks at entry \(fault.entry): \(fault.fault.rawValue)")
  }
}

extension AuditEntry {
  fileprivate func follows(_ last: AuditHead) -> Bool {
    head?.sequence == last.sequence + 1 && self["previous"] == last.hash
  }

  /// Nil unless it records one touch.
  fileprivate var isMissedTouch: Bool? {
    guard self["method"] == ProofMethod.finger.rawValue else { return nil }
    return switch self["event"].flatMap(AuditRecord.Event.init(rawValue:)) {
    case .miss: true
    case .proof, .recognised: false
    default: nil
    }
  }
}
