import Audit
import Gatekeeper
import ThumblatchModel

/// A piece of the audit log, as it goes to a backend.
public struct AuditStretch: Sendable {
  /// Entries that follow each other, and a seal over the last, as JSON. Nil if no row could be sent.
  public let lines: (entries: [String], seal: String)?
  /// The number of the last row that is dealt with.
  public let reached: Int64
}

/// Reading the audit log for a backend. None of it writes.
extension RemoteStore {
  public func auditHead() throws(ThumblatchError) -> AuditHead { try vault.withStore { $0.audit.head } }

  /// Whether the log has forked from one that ended at `mark`, or is shorter. An entry that is gone proves nothing.
  public func auditLogHasForked(from mark: AuditHead) throws(ThumblatchError) -> Bool {
    try vault.withStore { store in
      guard mark.sequence > 0 else { return false }
      guard mark.sequence <= store.audit.head.sequence else { return true }
      let own: AuditHead? = try store.tables.auditEntries(after: mark.sequence - 1, limit: 1).first
        .flatMap { store.catalog.openAuditRow($0)?.entry.head }
      return own?.sequence == mark.sequence && own != mark
    }
  }

  /// The next entries, up to a gap. Nil at the end of the log.
  ///
  /// The seal bears its last entry's time, so that it cannot pass for a fresh one over a shortened log.
  public func auditStretch(_ grant: consuming Grant, after sequence: Int64, mostBytes: Int)
    throws(ThumblatchError) -> AuditStretch?
  {
    guard case .speakForDevice = try vault.accept(grant).deed else { throw .wrongGrant }
    return try vault.withStore { store in
      let rows = try store.tables.auditEntries(after: sequence, limit: Int(AuditEntry.pageSize))
      guard let firstRow = rows.first else { return nil }
      var (lines, size): ([String], Int) = ([], 0)
      var last: (head: AuditHead, time: String)?
      for row in rows {
        guard let entry = store.catalog.openAuditRow(row)?.entry, let head = entry.head,
          last.map({ $0.head.sequence + 1 == head.sequence && $0.head.hash == entry["previous"] }) != false
        else { break }
        let line: Bytes = try JSON.encode(entry)
        size += line.count
        guard size <= mostBytes else { break }
        lines.append(String(decoding: line, as: UTF8.self))
        last = (head, entry["time"] ?? "")
      }
      guard let last else { return AuditStretch(lines: nil, reached: firstRow.sequence) }
      let seal: AuditSeal = try store.seal(upTo: last.head, time: last.time)
      return AuditStretch(
        lines: (lines, try JSON.text(seal)), reached: last.head.sequence)
    }
  }
}
