import BackendWire
import Cryptography
import ThumblatchModel

extension Store {
  /// The key that signs rosters. The first call creates it, and must be in a transaction and not a snapshot.
  func fleetKey() throws -> PrivateKey {
    try PrivateKey(der: secrets.named("thumblatch/v1/fleet-key", or: PrivateKey().der()))
  }

  /// When the manager who co-signed left, unless someone on the roster has that name now.
  func departure(ofManagerIn envelope: Envelope) throws -> Moment? {
    guard envelope.manager != nil, let name = try? OperatorName(envelope.approver),
      try devices.joined(device: envelope.device) != nil
    else { return nil }
    let departures: [Moment?] = try roster.people().filter { $0.name == name }.map(\.left)
    return departures.contains(nil) ? nil : departures.compactMap { $0 }.max()
  }

  /// Gives the roster its next version, and queues a push to each device. Call it in `BackendDatabase.pushing`.
  ///
  /// A version is at least the Unix time, so that after an old backup is restored the next change still
  /// outranks what the devices hold.
  func reviseRoster(at now: Moment) throws -> Int64 {
    let version: Int64 = max(try roster.version() + 1, now.unixSeconds)
    try roster.saveVersion(version)
    try push(PushPayload(.orders), to: devices.fleetPushAddresses(), until: now + PushCache.lifetime)
    return version
  }
}
