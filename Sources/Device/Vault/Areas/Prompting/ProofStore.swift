import Audit
import Cryptography
import Gatekeeper
import Posix
import Synchronization
import ThumblatchModel

/// What the gate writes: its counts of misses, and log entries. It also checks PINs, which those counts guard.
public final class ProofStore: VaultArea {
  /// Writes the tallies. It always writes, so it also shows that the disk works.
  public func save(_ tallies: Tallies, revoking: Bool) throws(ThumblatchError) {
    // Saves can overtake each other on their way here.
    let isCurrent: Bool = tallies.revision >= vault.savedTallies
    try vault.commit { draft, _ in
      guard tallies.opening == snapshot.opening else { throw ThumblatchError.changedUnderneath }
      let stored: [Counter: Tally] = draft.catalog.counters
      for counter in Set(stored.keys).union(tallies.counters.keys)
      where isCurrent && stored[counter] != tallies.counters[counter] {
        draft.set(counter, to: tallies.counters[counter] ?? Tally())
      }
      if draft.changedOwners.isEmpty { draft.set(.device, to: draft.device.tally) }
      draft.revokes = revoking
    }
    vault.savedTallies = max(vault.savedTallies, tallies.revision)
  }

  /// The tallies already count this attempt as a miss. They are committed before the PIN is looked at,
  /// so that cutting the power never gives a free guess.
  ///
  /// The anchor wears out, so a right PIN does not replace the vault key. A wrong one does, and so does the first
  /// attempt after a start. Then no copy of the disk that was made while the device was off can undo a guess.
  /// The payer's budget bounds how many wrong PINs replace it.
  public func check(_ pin: Secret, of id: OperatorID, counting tallies: Tallies, payer: UInt32?)
    throws(ThumblatchError) -> Bool
  {
    let rekeysFirst: Bool = vault.settings.rekeysOnPIN && !vault.keyIsFresh
    try save(tallies, revoking: rekeysFirst)
    // A miss that is only in the write-ahead log could be undone by deleting that file.
    if vault.settings.rekeysOnPIN { try vault.withStore { try $0.checkpoint() } }
    if try vault.withStore({ try $0.catalog.storedOperator(id).pin.matches(pin: pin) }) { return true }
    guard vault.settings.rekeysOnPIN, !rekeysFirst else { return false }
    if let payer, !withBudgets({ $0.mayRevoke(forWrongPINOf: payer, at: .now) }) { return false }
    // A failure must not be reported, since the gate would take the miss back. The next attempt then rekeys first.
    vault.keyIsFresh = false
    do {
      try vault.commit { draft, _ in (draft.revokes, draft.payer) = (true, payer) }
    } catch {
      Log.error("the vault key was not replaced after a wrong PIN: \(error)")
    }
    return false
  }

  /// Logs what happened outside the vault. What happens inside is logged in the commit that does it.
  public func record(_ records: [AuditRecord]) throws(ThumblatchError) {
    try vault.commit { draft, _ in draft.log = records }
  }

  /// Voids the grants of earlier sessions at once, even those that already wait for the vault's thread.
  public nonisolated func setSessionEpoch(_ epoch: UInt64) {
    vault.sessionEpoch.store(epoch, ordering: .sequentiallyConsistent)
  }
}
