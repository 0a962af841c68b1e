import Audit
import Gatekeeper
import Posix
import ThumblatchModel

/// A use of an item, in as much detail as makes another one its repeat.
struct RepeatedUse: Hashable, Sendable {
  let record: AuditRecord
  /// The row of the value or key that was used, so that a new one is logged anew.
  let row: String?

  /// The entries for the repeats that have none yet.
  static func records(of runs: [(key: RepeatedUse, unlogged: Int)]) -> [AuditRecord] {
    runs.filter { $0.unlogged > 0 }.map { run in
      var record: AuditRecord = run.key.record
      record.repeats = run.unlogged
      return record
    }
  }
}

/// How uses of items are logged.
extension Vault {
  /// Call it before the result of the use leaves the vault. A use with no proof of its own that only repeats one of the
  /// last hour is counted, and not written.
  func logUse(_ event: AuditRecord.Event, under terms: Terms, detail: String? = nil) throws(ThumblatchError) {
    var record = AuditRecord(event, under: terms)
    record.detail = detail
    let catalog: Catalog = try catalog()
    // An access token stays the same login's when the refresh token behind it changes.
    let item: Item? = event == .token ? nil : terms.deed.item.flatMap(catalog.item)
    let use = RepeatedUse(record: record, row: item?.versions.last?.row.id)
    guard let times = terms.isAttended ? 1 : repeatedUses.count(use, at: .now) else { return }
    record.repeats = times > 1 ? times : nil
    // This entry stands for the earlier repeats, so the commit must not add another for them.
    if !terms.isAttended { repeatedUses.forget([use]) }
    try commit { draft, _ in (draft.log, draft.payer) = ([record], terms.payer) }
    if !terms.isAttended { repeatedUses.noteLogged(use, at: .now) }
  }

  /// Writes the counts that are only in memory.
  func logRepeats() throws(ThumblatchError) {
    let records: [AuditRecord] = RepeatedUse.records(of: repeatedUses.ended(by: nil))
    repeatedUses = Repeats()
    if !records.isEmpty { try commit { draft, _ in draft.log = records } }
  }
}
