import BackendWire
import Cryptography
import ThumblatchModel

extension Store {
  /// The key that signs rosters. The first call creates it, and must be in a transaction and not a snapshot.
  func fleetKey() throws -> PrivateKey {
    try PrivateKey(der: secrets.named("thumblatch/v1/fleet-key", or: PrivateKey().der()))
  }

  /// When the person whom a joined device calls `text` left, unless someone on the roster has that name now.
  ///
  /// A device that has been offline may still use a name that the person has since given up.
  func departure(of text: String, from device: String) throws -> Moment? {
    guard let name = try? OperatorName(text), try devices.joined(device: device) != nil,
      let left = try roster.leavers().filter({ $0.name == name }).map(\.left).max()
    else { return nil }
    return try roster.people().contains { $0.left == nil && $0.name == name } ? nil : left
  }

  func departure(ofManagerIn envelope: Envelope) throws -> Moment? {
    envelope.manager == nil ? nil : try departure(of: envelope.approver, from: envelope.device)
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
