import Audit
import Gatekeeper
import Posix
import ThumblatchModel

/// A use of an item, in as much detail as makes another one its repeat.
struct RepeatedUse: Hashable, Sendable {
  let record: AuditRecord
  /// The row of the value or key that was used, so that a new one is logged anew.
  let row: String?
  /// The Unix user whose budget pays for its entries.
  let payer: UInt32?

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
    let use = RepeatedUse(record: record, row: item?.versions.last?.row.id, payer: terms.payer)
    guard !terms.isAttended else {
      return try commit { draft, _ in (draft.log, draft.payer) = ([record], terms.payer) }
    }
    guard repeatedUses.count(use, at: .now) != nil else { return }
    try commit { draft, _ in
      // A commit that made room for this one may have logged the earlier repeats.
      record.repeats = repeatedUses.count(use, at: .now).flatMap { $0 > 1 ? $0 : nil }
      (draft.log, draft.payer, draft.use) = ([record], terms.payer, use)
    }
    repeatedUses.noteLogged(use, at: .now)
  }

  /// Writes the counts that are only in memory. If that fails, they stay there.
  func logRepeats() throws(ThumblatchError) {
    if repeatedUses.ended(by: nil).contains(where: { $0.unlogged > 0 }) {
      try commit { draft, _ in draft.endsRepeats = true }
    }
    repeatedUses = Repeats()
  }
}
