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
