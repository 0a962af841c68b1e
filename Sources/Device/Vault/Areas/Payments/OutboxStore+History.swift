import Gatekeeper
import Posix
import Synchronization
import ThumblatchModel

/// Listing the payments, and keeping their number in bounds.
extension OutboxStore {
  public typealias Listed = (number: Int64, entry: OutboxEntry?)

  /// Some of the payments that were entered before number `end`, newest first, with nil for a damaged one. They are
  /// few, so that a proof does not wait long behind them. `states` is empty for all, or has open ones.
  ///
  /// Naming a Unix user only saves work: others' payments may still be among them.
  public func payments(before end: Int64, only states: [PaymentState], of user: UInt32?)
    throws(ThumblatchError) -> [Listed]
  {
    let size: Int = 50
    let rows: [Tables.PaymentRow] = try vault.withStore { store in
      guard states.isEmpty else {
        return try store.catalog.outbox.lookups(in: states).compactMap(store.tables.paymentRow)
          .filter { $0.number < end }.sorted { $0.number > $1.number }
      }
      return try user.map { try store.tables.payments(of: $0, before: end, limit: size) }
        ?? store.tables.payments(before: end, limit: size)
    }
    if rows.isEmpty, states.isEmpty, user != nil { return try unindexedPayments(before: end) }
    return try vault.withStore { store in
      try rows.prefix(size).map { ($0.number, try store.intactEntry($0.lookup)) }
    }
  }

  /// Payments from an older format do not show whose they are. The first listing that reads them notes that.
  private func unindexedPayments(before end: Int64) throws(ThumblatchError) -> [Listed] {
    let (first, found): (Int64, [(row: Tables.PaymentRow, entry: OutboxEntry?)]) = try vault.withStore {
      store in
      let first: Int64 = try store.tables.firstIndexedPayment()
      let rows: [Tables.PaymentRow] = try store.tables.payments(before: min(end, first), limit: 500)
      return (first, try rows.map { ($0, try store.intactEntry($0.lookup)) })
    }
    // Only those that adjoin the indexed ones. If the note fails, the next listing reads them again.
    if end >= first, !found.isEmpty {
      try? vault.commit { draft, _ in
        draft.isDispensable = true
        draft.rewrite = { tables in
          for (row, entry) in found { try tables.index(payment: row.lookup, user: entry?.record.user) }
        }
      }
    }
    return found.map { ($0.row.number, $0.entry) }
  }

  /// Names the backends that compare their ledger with this outbox. A payment stays until its backend has it.
  public nonisolated func setComparingBackends(_ names: Set<String>) {
    vault.comparingBackends.withLock { $0 = names }
  }

  /// How many ids of dropped payments vault.db has lost.
  public func countLostIDs() throws(ThumblatchError) -> Int {
    try vault.withStore { max(0, try $0.catalog.outbox.spentCount - $0.tables.countSpent()) }
  }
}

extension Vault {
  /// Drops a few of the payments that are past the limit. Each new payment does this in its own commit.
  func dropOldPayments(from draft: inout Draft, in store: Store) throws {
    let outbox: OutboxState = draft.catalog.outbox
    let rule = PaymentRetention(limit: settings.paymentLimit, held: outbox.count, entered: outbox.entered)
    guard rule.mostToDrop > 0 else { return }
    let comparing: Set<String> = comparingBackends.withLock { $0 }
    var (dropped, spent): ([String], [String]) = ([], [])
    let rows: [Tables.PaymentRow] = try store.tables.payments(
      after: lastPaymentWeighed, sparingNewest: settings.paymentLimit - 1, limit: 32)
    for row in rows where dropped.count < rule.mostToDrop {
      lastPaymentWeighed = row.number
      // Anyone with the disk can reorder the rows, so only the sealed record can say that it is old.
      guard row.lookup != draft.payment?.lookup, let entry = try store.intactEntry(row.lookup) else {
        continue
      }
      let record: PaymentRecord = entry.record
      let isCompared: Bool =
        comparing.contains(record.backend) && draft.catalog.link(to: record.backend).isRegistered == true
      let verdict: PaymentRetention.Verdict = rule.verdict(
        on: entry.state, enteredAtChange: record.enteredAtChange ?? 0,
        isUnheard: outbox.queue.unheard.contains(row.lookup), counter: record.counter,
        confirmed: isCompared ? outbox.confirmed[record.backend] ?? 0 : nil)
      if verdict == .drop || verdict == .dropButKeepID { dropped.append(row.lookup) }
      if verdict == .dropButKeepID { spent.append(row.lookup) }
    }
    // Those that had to stay get their next turn when the old ones behind them are gone.
    if rows.count < 32 { lastPaymentWeighed = .min }
    guard !dropped.isEmpty else { return }
    draft.device.outbox.forget(dropped, keepingIDs: spent.count)
    draft.rewrite = { [dropped, spent] tables in
      try dropped.forEach(tables.delete(payment:))
      try spent.forEach(tables.spend)
    }
  }

  /// On a disk that is nearly full no payment can be entered, so the old ones are dropped in commits of their own.
  func makeRoom() throws(ThumblatchError) {
    while try withStore({ try $0.catalog.outbox.count > settings.paymentLimit && $0.isShortOfRoom }) {
      let count: Int = try catalog().outbox.count
      try write { draft, store in try dropOldPayments(from: &draft, in: store) }
      guard try catalog().outbox.count < count else { return }
    }
  }
}
