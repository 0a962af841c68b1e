import Audit
import BackendWire
import HTTPServer
import ThumblatchModel

/// What the page shows of devices.
struct DeviceViews: Sendable {
  private struct Entry: Encodable {
    let id: String
    let name: String?
    let registered: Moment
    let joined: Moment?
    let site: String?
    let heard: Moment
    let revoked: Moment?
    let health: DeviceAPI.Health?
    let hasRoster: Bool
    let touches: Int
    let misses: Int
    let concerns: [String]

    init(_ found: DeviceConcerns, in store: Store) throws {
      let device: DeviceRecord = try store.devices.require(id: found.id)
      let report = try store.reports.health(of: device)
      let recent: Bytes = try store.reports.auditLog(of: device).touches
      (id, name, registered, revoked) = (device.id, device.name, device.registered, device.revoked)
      joined = try store.devices.joined(device: device.id)
      heard = max(device.lastSeen, report?.reported ?? device.lastSeen)
      health = report?.health
      let place: SiteRecord? = try store.sites.of(device: device.id)
      (site, hasRoster) = (place?.name, place.map { $0.version == report?.health.roster } ?? false)
      (touches, misses, concerns) = (recent.count, recent.count { $0 == 1 }, found.concerns)
    }
  }

  private struct Details: Encodable {
    let device: Entry
    let keys: [[String: String?]]
    let orders: [[String: String?]]
    let log: [[String: String?]]
    let breaks: [[String: String]]
  }

  /// How many of a device's orders, audit entries and breaks are shown.
  private static let shown: Int = 20

  let database: BackendDatabase

  func summary(_ call: Call, in scope: AdminScope) throws -> Response {
    let counts: [String: Int64] = try database.snapshot { store in
      func count(_ filter: String) throws -> Int64 {
        try store.searches.deviceConcerns(
          matching: Search(scope: scope, filter: filter, limit: 1), at: call.now
        ).total ?? 0
      }
      let totals: (queued: Int64, held: Int64) = try store.searches.totals(in: scope)
      return [
        "active": try count("active"), "attention": try count("attention"), "queued": totals.queued,
        "held": totals.held,
      ]
    }
    return try .ok("The fleet.", counts)
  }

  func list(_ call: Call, in scope: AdminScope) throws -> Response {
    let search = try Search(call, in: scope, filters: ["attention", "active", "revoked"])
    let page: Page<Entry> = try database.snapshot { store in
      try store.searches.deviceConcerns(matching: search, at: call.now).map { try Entry($0, in: store) }
    }
    return try .ok("Devices.", page)
  }

  func one(_ call: Call, in scope: AdminScope) throws -> Response {
    let details: Details = try database.snapshot { store in
      guard
        let found = try store.searches.deviceConcerns(
          matching: Search(scope: scope, device: call.parameter), at: call.now
        )
        .items
        .first
      else { throw Refusal(.notFound, "There is no device with the id \(call.parameter.quoted).") }
      let device: DeviceRecord = try store.devices.require(id: found.id)
      let names: [String: String] = try store.reports.operatorNames(on: device)
      return try Details(
        device: Entry(found, in: store), keys: store.keys.all(on: device).map(Self.members(of:)),
        orders: store.orders.all(of: device).suffix(Self.shown).reversed().map(Self.members(of:)),
        log: store.reports.auditEntries(of: device, limit: Self.shown).reversed().map {
          Self.members(of: $0, names: names)
        },
        breaks: store.reports.auditBreaks(of: device).suffix(Self.shown).map {
          ["fault": $0.fault.rawValue, "entry": String($0.entry), "found": $0.found.timestamp]
        })
    }
    return try .ok("The device.", details)
  }

  private static func members(of key: KeyRecord) -> [String: String?] {
    [
      "id": key.id, "user": key.accountName, "dialect": key.dialect.rawValue,
      "created": key.created.timestamp, "revoked": key.revoked?.timestamp,
    ]
  }

  private static func members(of order: OrderRecord) -> [String: String?] {
    [
      "type": order.order.type, "user": order.order.account, "issued": order.issued.timestamp,
      "state": order.state.rawValue,
    ]
  }

  /// The device wrote these, and nothing has checked that they can be shown.
  private static func members(of entry: AuditEntry, names: [String: String]) -> [String: String?] {
    let people: [String]? = entry["operator"]?.split(separator: ",").map { names[String($0)] ?? String($0) }
    let details: [String] = ["method", "item", "purpose", "detail"].compactMap { entry[$0] }
    let members: [String: String?] = [
      "sequence": entry["sequence"], "time": entry["time"], "event": entry["event"],
      "by": people?.joined(separator: ", "), "details": details.joined(separator: "; "),
    ]
    return members.mapValues { $0?.printable }
  }
}
