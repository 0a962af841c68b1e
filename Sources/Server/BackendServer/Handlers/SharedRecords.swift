import BackendWire
import HTTPServer
import ThumblatchModel

/// The part of the device protocol by which a site's devices share fingers and PINs.
///
/// The devices check all that they read. The backend's part is to keep the latest of each record, and to refuse a write
/// that was made without knowing of it.
enum SharedRecords {
  /// Of the records in one answer, before they are written as text.
  private static let mostBytesRead: Int = Limits.backendReplyBytes / 4

  /// What a list of orders says of the site, by which a device sees that it has something to fetch.
  static func state(of site: SiteRecord, in store: Store) throws -> String? {
    guard site.isRoaming else { return nil }
    return try state(store.shared.state(of: site), revoked: store.shared.revokedDevices(at: site))
  }

  private static func state(_ written: String?, revoked: [String]) -> String {
    "\(written ?? "").\(revoked.count)"
  }

  static func overview(_ call: Call, from caller: SiteDevice, in store: Store) throws -> Response {
    let site: SiteRecord = caller.site
    let head: SharedHead? = try store.shared.head(of: site)
    let tags: [DeviceAPI.RecordName: String] = try store.shared.versions(at: site).mapValues(\.tag)
    let revoked: [String] = try store.shared.revokedDevices(at: site)
    var overview = try DeviceAPI.SiteOverview(
      site: site.id, revision: head?.revision ?? 0, state: state(head?.state, revoked: revoked),
      keyring: head?.keyring,
      revoked: revoked, people: staff(at: site, in: store).map { DeviceAPI.Listing(of: $0, tags: tags) })
    overview.writerIsRevoked = head.map { revoked.contains($0.writer) }
    return try .ok("The site's records.", overview)
  }

  static func read(_ call: Call, from caller: SiteDevice, in store: Store) throws -> Response {
    let site: SiteRecord = caller.site
    let request: DeviceAPI.RecordsRead = try call.body()
    var (records, room): ([DeviceAPI.SealedRecord], Int) = ([], mostBytesRead)
    for name in request.names.prefix(2 * Limits.operators) where room > 0 {
      guard let record = try store.shared.record(name, at: site) else { continue }
      records.append(record)
      room -= record.sealed.bytes.count
    }
    return try .ok("The records.", DeviceAPI.Records(records: records))
  }

  static func writeKeyring(_ call: Call, from caller: SiteDevice, in store: Store) throws -> Response {
    let site: SiteRecord = caller.site
    let request: DeviceAPI.KeyringWrite = try call.body()
    let old: SharedHead? = try store.shared.head(of: site)
    guard request.replaces == old.map({ DeviceAPI.keyringHash($0.keyring) }) else {
      return try written(false)
    }
    try store.shared.save(
      SharedHead(keyring: request.keyring, writer: caller.id, revision: old?.revision ?? 0, state: newID()),
      of: site)
    try store.wakeDevices(at: site, at: call.now)
    return try written(true)
  }

  static func writeRecords(_ call: Call, from caller: SiteDevice, in store: Store) throws -> Response {
    let site: SiteRecord = caller.site
    let request: DeviceAPI.RecordsWrite = try call.body()
    guard request.records.allSatisfy({ $0.tag.isPlainName(limit: 64) }) else {
      throw Refusal(.invalidRequest, "A tag must be 1 to 64 letters, digits, - or _.")
    }
    guard var head = try store.shared.head(of: site), request.keyring == DeviceAPI.keyringHash(head.keyring)
    else { return try written(false) }
    let (versions, staff) = (try store.shared.versions(at: site), Set(try staff(at: site, in: store)))
    let fitting: [DeviceAPI.SealedRecord] = request.records.filter {
      staff.contains($0.name.person) && $0.replaces == versions[$0.name]?.tag
    }
    // A use is no news to wake a whole site for.
    if fitting.contains(where: { $0.name.part == .credentials }) {
      // It is at least the time, so that after a restore no device seems to have confirmed what it has not seen.
      head.revision = max(head.revision + 1, call.now.unixMilliseconds)
      try store.wakeDevices(at: site, at: call.now)
    }
    for record in fitting { try store.shared.save(record, at: site, in: head.revision) }
    head.state = newID()
    if !fitting.isEmpty { try store.shared.save(head, of: site) }
    return try written(fitting.count == request.records.count)
  }

  static func takeEnrollments(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    let report: DeviceAPI.Enrollments = try call.body()
    guard report.people.count <= Limits.operators,
      report.people.allSatisfy({ $0.person.isPlainName(limit: 64) })
    else {
      throw Refusal(.invalidRequest, "The list is longer than a device's, or has an id that is not one.")
    }
    if !device.callerIsClone { try store.shared.save(report, of: device) }
    return try .ok("Saved.")
  }

  private static func staff(at site: SiteRecord, in store: Store) throws -> [String] {
    try store.roster.people(at: site).filter { $0.left == nil }.map(\.id)
  }

  private static func written(_ isStored: Bool) throws -> Response {
    try .ok(isStored ? "Saved." : "Another device has written first.", DeviceAPI.Written(stored: isStored))
  }
}

struct SiteDevice {
  let id: String
  let site: SiteRecord
}

extension Authentication where Caller == SiteDevice {
  /// A device that may read and write what it shares.
  static let roamingDevice: Authentication = Authentication(scheme: .device) { call, store in
    let device: DeviceRecord = try Authentication<DeviceRecord>.device.caller(call, store)
    guard device.revoked == nil else { throw Refusal(.deviceRevoked, "This device was revoked.") }
    guard !device.callerIsClone else {
      throw Refusal(.forbidden, "This device is a copy of another. Run thumblatch reset on it.")
    }
    guard let site = try store.sites.of(device: device.id) else { throw Refusal.notJoined }
    guard site.isRoaming else {
      throw Refusal(
        .siteNotRoaming,
        "The site \(site.name.quoted) does not roam. Switch that on with: thumblatch-backend site set --roaming"
      )
    }
    return SiteDevice(id: device.id, site: site)
  }
}
