import Cryptography
import Gatekeeper
import ThumblatchModel

/// The gate's tallies, and the PIN check that they guard.
extension Vault {
  /// Writes the tallies. It always writes, so it also shows that the disk works.
  public func save(_ tallies: Tallies, revoking: Bool) throws(ThumblatchError) {
    // Saves can overtake each other on their way here.
    let isCurrent: Bool = tallies.revision >= savedTallies
    try commit { draft, _ in
      guard tallies.opening == snapshot.opening else { throw ThumblatchError.changedUnderneath }
      let stored: [Counter: Tally] = draft.catalog.counters
      for counter in Set(stored.keys).union(tallies.counters.keys)
      where isCurrent && stored[counter] != tallies.counters[counter] {
        draft.set(counter, to: tallies.counters[counter] ?? Tally())
      }
      if draft.changedOwners.isEmpty { draft.set(.device, to: draft.device.tally) }
      draft.revokes = revoking
    }
    savedTallies = max(savedTallies, tallies.revision)
  }

  /// The tallies already count this attempt as a miss. They are committed before the PIN is looked at,
  /// so that cutting the power never gives a free guess.
  public func check(_ pin: Secret, of id: OperatorID, counting tallies: Tallies) throws(ThumblatchError)
    -> Bool
  {
    try save(tallies, revoking: settings.rekeysOnPIN)
    return try withStore { try $0.catalog.storedOperator(id).pin.matches(pin: pin) }
  }
}
