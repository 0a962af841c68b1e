import Arguments
import Audit
import BackendServer
import BackendWire
import ThumblatchModel

func showHealth(_ values: Values, _ output: Output) throws {
  let database: BackendDatabase = try values.database()
  let only: SiteRecord? = try values.site(in: database)
  let entries: [HealthEntry] = try ReportAdministration(database).statuses(of: values["DEVICE"])
    .filter { only == nil || $0.site?.id == only?.id }.map(HealthEntry.init)
  try output.list(
    entries, of: "devices",
    headings: ["ID", "NAME", "SITE", "REPORTED", "READER", "MISSES", "QUEUED", "ANCHOR", "VERSION", "NOTES"]
  ) { (entry: HealthEntry) -> [String] in
    let cells: [String?] = [
      entry.id, entry.name, entry.site, entry.reported, entry.health?.reader,
      entry.touches == 0 ? nil : "\(entry.misses)/\(entry.touches)", entry.health.map { String($0.queued) },
      entry.health?.anchor, entry.health?.version,
    ]
    return cells.map { $0 ?? "-" } + [entry.notes]
  }
}

func showAudit(_ values: Values, _ output: Output) throws {
  struct Listing: Encodable {
    let entries: [AuditEntry]
    let names: [String: String]
    let breaks: [BreakEntry]
    let seal: String?
  }
  let log: AuditExtract = try ReportAdministration(values.database()).auditLog(
    of: values.required("DEVICE"), limit: values.count("last") ?? usualAuditEntries)
  func named(_ ids: String?) -> String? {
    ids?.split(separator: ",").map { log.names[String($0)] ?? String($0) }.joined(separator: ", ")
  }
  let rows: [[String]] = log.entries.map { (entry: AuditEntry) -> [String] in
    let cells: [String?] = [
      entry["sequence"], entry["time"], entry["event"], named(entry["operator"]), named(entry["subject"]),
    ]
    let about: [String?] = ["method", "item", "purpose", "detail"].map { entry[$0] } + [entry.repeatsNote]
    return cells.map { $0 ?? "-" }
      + [about.compactMap { $0 }.joined(separator: "; ")]
  }
  let lines: [String] =
    [
      rows.isEmpty
        ? "The device has sent no entries."
        : table(["ENTRY", "TIME", "EVENT", "BY", "ABOUT", "DETAILS"], rows)
    ]
    + log.breaks.map {
      "The log breaks at entry \($0.entry): \($0.fault.rawValue), found \($0.found.timestamp)."
    }
  try output.result(
    Listing(entries: log.entries, names: log.names, breaks: log.breaks.map(BreakEntry.init), seal: log.seal),
    text: lines.joined(separator: "\n"))
}

private struct HealthEntry: Encodable {
  let id: String
  let name: String?
  let site: String?
  let joined: String?
  let revoked: String?
  let reported: String?
  let health: DeviceAPI.Health?
  let hasRoster: Bool
  let touches: Int
  let misses: Int
  let lastEntry: Int64
  let breaks: [BreakEntry]

  init(_ status: DeviceStatus) {
    (id, name, revoked) = (status.device.id, status.device.name, status.device.revoked?.timestamp)
    (joined, reported, health) = (status.joined?.timestamp, status.reported?.timestamp, status.health)
    (touches, misses, lastEntry) = (status.touches, status.misses, status.lastEntry)
    site = status.site?.name
    hasRoster = status.site.map { $0.version == status.health?.roster } ?? false
    breaks = status.breaks.map(BreakEntry.init)
  }

  /// What needs the administrator's eye.
  var notes: String {
    let all: [(applies: Bool, text: String)] = [
      (revoked != nil, "revoked"), (joined == nil, "not joined"),
      (joined != nil && revoked == nil && !hasRoster, "lacks this roster"),
      (health?.technicians == 0, "no technician"), ((health?.outcomeUnknown ?? 0) > 0, "unknown outcomes"),
      ((health?.passedOver ?? 0) > 0, "cannot take \(health?.passedOver ?? 0) of its people"),
      (!breaks.isEmpty, "audit log broken"),
    ]
    return all.filter(\.applies).map(\.text).joined(separator: ", ")
  }
}

private struct BreakEntry: Encodable {
  let fault: String
  let entry: Int64
  let found: String

  init(_ fault: AuditBreak) {
    (self.fault, entry, found) = (fault.fault.rawValue, fault.entry, fault.found.timestamp)
  }
}
