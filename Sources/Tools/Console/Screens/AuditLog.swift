import Audit
import ThumblatchAPI
import ThumblatchModel

/// The audit log, newest first.
extension Console {
  private static let entriesAtOnce: Int = 300

  func auditLog() throws {
    let log: AuditSummary = try session.call(SealAudit())
    var entries: [AuditEntry] = []
    var (unread, index): (Int64, Int) = (log.last, 0)
    while true {
      while entries.count <= index + (index == 0 ? Self.entriesAtOnce - 1 : 0), unread >= log.first {
        let page: AuditPage = try session.call(
          ReadAudit(after: max(0, unread - AuditEntry.pageSize), last: unread))
        entries += try page.entries.reversed().map(AuditEntry.init(line:))
        unread -= AuditEntry.pageSize
      }
      let rows: [[String]] = entries.map { entry in
        let about: [String?] = [
          log.people(entry["subject"]), entry["item"], entry["purpose"], entry["detail"], entry.repeatsNote,
        ]
        return [
          entry["time"]?.dayAndTime ?? "", entry["event"] ?? "", log.people(entry["operator"]) ?? "",
          about.compactMap { $0 }.joined(separator: "; "),
        ]
      }
      let more: [[String]] = unread >= log.first ? [["", "+ Older entries"]] : []
      index = try session.pick(
        "Audit log",
        columns: [Column("Time (UTC)", 11), Column("Event", 16), Column("Who", 14), Column("About")],
        rows: rows + more, search: (rows + more).map { $0.dropFirst().joined(separator: " ") }, first: index)
      guard index < entries.count else { continue }
      let entry: AuditEntry = entries[index]
      let facts: Block = .facts([
        ("Entry", entry["sequence"]), ("Time", entry["time"]), ("Event", entry["event"]),
        ("Who", log.people(entry["operator"])), ("Method", entry["method"]),
        ("Concerning", log.people(entry["subject"])), ("Unix user", entry["user"]), ("Item", entry["item"]),
        ("Purpose", entry["purpose"]), ("Detail", entry["detail"]), ("Repeats", entry["repeats"]),
      ])
      try session.read("Audit entry", [facts])
    }
  }
}

extension AuditSummary {
  /// Someone who has been removed is only an id.
  fileprivate func people(_ ids: String?) -> String? {
    ids?.split(separator: ",").map { names[String($0)] ?? String($0) }.joined(separator: ", ")
  }
}
