import BackendWire
import Cryptography
import ThumblatchModel

extension Store {
  /// When the person whom a joined device's envelope calls `text` left its site. Nil if nobody of that name has, or if
  /// the envelope shows that it means the person who has the name now.
  ///
  /// A device that has been offline may still use a name that the person has since given up.
  func departure(of text: String, in envelope: Envelope) throws -> Moment? {
    guard let name = try? OperatorName(text), let site = try sites.of(device: envelope.device) else {
      return nil
    }
    let leavers: [(name: OperatorName, left: Moment, leftIn: Int64)] = try roster.leavers(of: site).filter {
      $0.name == name
    }
    guard let latest = leavers.map(\.left).max() else { return nil }
    // A device removes a leaver as it applies the roster, so any who left in a later version may have signed.
    let applied: Int64 = envelope.roster ?? 0
    if let earliest = leavers.filter({ $0.leftIn > applied }).map(\.left).min() { return earliest }
    return try roster.people(at: site).contains { $0.left == nil && $0.name == name } ? nil : latest
  }

  func departure(ofManagerIn envelope: Envelope) throws -> Moment? {
    envelope.manager == nil ? nil : try departure(of: envelope.approver, in: envelope)
  }

  /// When the key's owner left the device's site: the person whom it was vouched for, or else the one whose account
  /// had registered it by then. Unlike a name in an envelope, that is not the device's to choose.
  func departure(ofOwnerOf key: Enrollment, from device: String) throws -> Moment? {
    if let id = key.person { return try roster.person(id: id)?.left }
    guard let site = try sites.of(device: device) else { return nil }
    return try roster.departures(ofAccount: key.account, from: site).filter { $0 >= key.enrolled }.min()
  }

  /// Whether the device has said that it had applied one of these departures and had nothing left to hand in.
  func hasSettled(anyOf departures: [Moment], on device: DeviceRecord) throws -> Bool {
    guard !departures.isEmpty, let site = try sites.of(device: device.id) else { return false }
    let settled: Int64 = try reports.settledRoster(of: device)
    return try roster.leavers(of: site).contains { $0.leftIn <= settled && departures.contains($0.left) }
  }

  /// Saves the site with its roster's next version, and queues a push to each of its devices. Call it in
  /// `BackendDatabase.pushing`.
  ///
  /// A version is at least the Unix time, so that after an old backup is restored the next change still
  /// outranks what the devices hold.
  func reviseRoster(of site: inout SiteRecord, at now: Moment) throws {
    (site.version, site.revision) = (max(site.version + 1, now.unixSeconds), newID())
    try sites.save(site)
    try wakeDevices(at: site, at: now)
  }

  /// Queues a push that makes each of the site's devices fetch its orders.
  func wakeDevices(at site: SiteRecord, at now: Moment) throws {
    try push(PushPayload(.orders), to: devices.pushAddresses(at: site), until: now + PushCache.lifetime)
  }
}
