import Audit
import Gatekeeper
import Posix
import Synchronization
import ThumblatchModel

/// How commits are counted against the budgets of the Unix users who cause them.
extension Vault {
  func checkBudget(for draft: Draft) throws(ThumblatchError) {
    guard draft.revokes, draft.needsBudgetToRevoke, let user = draft.payer,
      let refusal = budgets.withLock({ $0.refusal(of: .tpmWrites, to: user, at: .now) })
    else { return }
    onRefusal.withLock { $0(user, .tpmWrites) }
    throw refusal
  }

  /// Commits the draft, and charges its payer for the entries, the bytes and the TPM's writes.
  func commitAndCharge(_ draft: inout Draft, to store: Store) throws {
    let time: Int64 = WallClock.unixSeconds
    let entries: Int =
      draft.log.count + draft.newRows.values.reduce(0) { $0 + $1.count / Resource.bytesPerEntry }
    // Both of these only join a commit that is made anyway.
    let ended: [(key: RepeatedUse, unlogged: Int)] =
      draft.log.isEmpty && !draft.endsRepeats
      ? [] : repeatedUses.ended(by: draft.endsRepeats ? nil : .now).filter { $0.key != draft.use }
    draft.log.insert(contentsOf: RepeatedUse.records(of: ended), at: 0)
    let spending: [Budgets.Stored]? =
      draft.payer == nil && draft.changedOwners.isEmpty
      ? nil : budgets.withLock { $0.toStore(at: .now, time: time) }
    if let spending { draft.device.spending = spending }

    let writesBefore: Int64 = store.catalog.anchorWrites
    // A commit that fails at the anchor may still have worn it.
    defer {
      if store.catalog.anchor == .tpm {
        charge(draft.payer, Int(store.catalog.anchorWrites - writesBefore), of: .tpmWrites)
      }
    }
    try store.commit(draft)
    repeatedUses.forget(ended.map(\.key))
    charge(draft.payer, entries, of: .logEntries)
    for run in ended where run.unlogged > 0 { charge(run.key.payer, 1, of: .logEntries) }
    budgets.withLock { budgets in
      if let spending { budgets.noteStored(spending, at: .now, time: time) }
      for user in draft.log.compactMap(\.userWhoPaid) { budgets.notePayment(by: user, at: .now) }
    }
  }

  /// For when the vault has been opened.
  func restoreBudgets(from catalog: Catalog) {
    budgets.withLock { $0.noteStored(catalog.device.spending ?? [], at: .now, time: WallClock.unixSeconds) }
  }

  private func charge(_ user: UInt32?, _ amount: Int, of resource: Resource) {
    guard let user, amount > 0 else { return }
    budgets.withLock { $0.spend(Double(amount), of: resource, by: user, at: .now) }
  }
}

extension ProofStore {
  /// The observer is called on the vault's thread, with the user and the budget, when a budget refuses a commit.
  public nonisolated func observeRefusals(_ observer: @escaping @Sendable (UInt32, Resource) -> Void) {
    vault.onRefusal.withLock { $0 = observer }
  }

  /// It never waits for the vault's thread.
  public nonisolated func withBudgets<Value: Sendable>(_ body: (inout Budgets) -> Value) -> Value {
    vault.budgets.withLock { body(&$0) }
  }
}

extension AuditRecord {
  /// The app, if this is the outcome of a payment that was not declined.
  fileprivate var userWhoPaid: UInt32? {
    let declined: String = PaymentState.settled(.declined(reason: "")).word
    return event == .settled && detail?.hasSuffix(": \(declined)") == false ? user : nil
  }
}
