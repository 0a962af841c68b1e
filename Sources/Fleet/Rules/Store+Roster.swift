import BackendWire
import Cryptography
import ThumblatchModel

extension Store {
  /// The key that signs rosters. The first use makes it, so that belongs in a transaction.
  func fleetKey() throws -> PrivateKey {
    try PrivateKey(der: secret("thumblatch/v1/fleet-key", or: PrivateKey().der()))
  }

  /// When the manager who co-signed left, unless someone on the roster has that name now.
  func departure(ofManagerIn envelope: Envelope) throws -> Moment? {
    guard envelope.manager != nil, let name = try? OperatorName(envelope.approver),
      try joined(device: envelope.device) != nil
    else { return nil }
    let departures: [Moment?] = try people().filter { $0.name == name }.map(\.left)
    return departures.contains(nil) ? nil : departures.compactMap { $0 }.max()
  }

  /// Gives the roster its next version, and wakes the fleet. It belongs in `Books.pushing`.
  ///
  /// A version is at least the Unix time, so that after an old backup is restored the next change still
  /// outranks what the devices hold.
  func reviseRoster(at now: Moment) throws -> Int64 {
    let version: Int64 = max(try rosterVersion() + 1, now.unixSeconds)
    try saveRosterVersion(version)
    try push(PushPayload(.orders), to: fleetPushAddresses(), until: now + PushCache.lifetime)
    return version
  }
}
