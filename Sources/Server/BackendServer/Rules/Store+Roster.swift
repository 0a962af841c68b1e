import BackendWire
import Cryptography
import ThumblatchModel

extension Store {
  /// The key that signs rosters. The first call creates it, and must be in a transaction and not a snapshot.
  func fleetKey() throws -> PrivateKey {
    try PrivateKey(der: secrets.named("thumblatch/v1/fleet-key", or: PrivateKey().der()))
  }

  /// When the person whom a joined device's envelope calls `text` left. Nil if nobody of that name has left, or if
  /// the envelope shows that it means the person who has the name now.
  ///
  /// A device that has been offline may still use a name that the person has since given up.
  func departure(of text: String, in envelope: Envelope) throws -> Moment? {
    guard let name = try? OperatorName(text), try devices.joined(device: envelope.device) != nil else {
      return nil
    }
    let leavers: [(name: OperatorName, left: Moment, leftIn: Int64)] = try roster.leavers().filter {
      $0.name == name
    }
    guard let latest = leavers.map(\.left).max() else { return nil }
    // A device removes a leaver as it applies the roster, so any who left in a later version may have signed.
    let applied: Int64 = envelope.roster ?? 0
    if let earliest = leavers.filter({ $0.leftIn > applied }).map(\.left).min() { return earliest }
    return try roster.people().contains { $0.left == nil && $0.name == name } ? nil : latest
  }

  func departure(ofManagerIn envelope: Envelope) throws -> Moment? {
    envelope.manager == nil ? nil : try departure(of: envelope.approver, in: envelope)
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
