import Arguments
import BackendServer
import ThumblatchModel

func addJoinCode(_ values: Values, _ output: Output) throws {
  let lifetime: Duration? = try values["lifetime"].map { try Duration(parsing: $0, as: "lifetime") }
  let database: BackendDatabase = try values.has("site") ? values.database() : values.databaseOrNew()
  let (code, record): (Secret, JoinCodeRecord) = try JoinCodeAdministration(database).addJoinCode(
    name: values["name"], lifetime: lifetime ?? JoinCodeRecord.usualLifetime, site: values["site"],
    devices: values.count("devices") ?? 1)
  try output.result(JoinCodeEntry(record, SiteNames(database), code: code.text), text: code.text)
}

func listJoinCodes(_ values: Values, _ output: Output) throws {
  let database: BackendDatabase = try values.database()
  let codes: [JoinCodeRecord] = try JoinCodeAdministration(database).joinCodes()
  let sites = try SiteNames(database)
  try output.list(
    codes.map { JoinCodeEntry($0, sites) }, of: "codes",
    headings: ["ID", "NAME", "SITE", "STATE", "EXPIRES", "DEVICE"]
  ) {
    [
      $0.id, $0.name ?? "-", $0.site, $0.state.rawValue, $0.expires,
      $0.admits > 1 ? "\($0.devices.count) of \($0.admits)" : $0.device ?? "-",
    ]
  }
}

func cancelJoinCode(_ values: Values, _ output: Output) throws {
  let database: BackendDatabase = try values.database()
  let record: JoinCodeRecord = try JoinCodeAdministration(database).cancelJoinCode(values.required("ID"))
  try output.result(JoinCodeEntry(record, SiteNames(database)), text: "The join code is cancelled.")
}

private struct JoinCodeEntry: Encodable {
  let id: String
  let code: String?
  let name: String?
  let site: String
  let state: JoinCodeRecord.State
  let created: String
  let expires: String
  let admits: Int
  let device: String?
  let devices: [String]

  init(_ record: JoinCodeRecord, _ sites: SiteNames, code: String? = nil) {
    (id, self.code, name, state, device) = (record.id, code, record.name, record.state, record.device)
    (created, expires) = (record.created.timestamp, record.expires.timestamp)
    (site, admits, devices) = (sites[record.site], record.admits, record.devices)
  }
}
