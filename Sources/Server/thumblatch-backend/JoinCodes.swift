import Arguments
import BackendServer
import ThumblatchModel

func addJoinCode(_ values: Values, _ output: Output) throws {
  let lifetime: Duration? = try values["lifetime"].map { try Duration(parsing: $0, as: "lifetime") }
  let (code, record): (Secret, JoinCodeRecord) = try JoinCodeAdministration(values.database()).addJoinCode(
    name: values["name"], lifetime: lifetime ?? JoinCodeRecord.usualLifetime)
  try output.result(JoinCodeEntry(record, code: code.text), text: code.text)
}

func listJoinCodes(_ values: Values, _ output: Output) throws {
  let entries: [JoinCodeEntry] = try JoinCodeAdministration(values.database()).joinCodes().map {
    JoinCodeEntry($0)
  }
  try output.list(entries, of: "codes", headings: ["ID", "NAME", "STATE", "EXPIRES", "DEVICE"]) {
    [$0.id, $0.name ?? "-", $0.state.rawValue, $0.expires, $0.device ?? "-"]
  }
}

func cancelJoinCode(_ values: Values, _ output: Output) throws {
  let record: JoinCodeRecord = try JoinCodeAdministration(values.database()).cancelJoinCode(
    values.required("ID"))
  try output.result(JoinCodeEntry(record), text: "The join code is cancelled.")
}

private struct JoinCodeEntry: Encodable {
  let id: String
  let code: String?
  let name: String?
  let state: JoinCodeRecord.State
  let created: String
  let expires: String
  let device: String?

  init(_ record: JoinCodeRecord, code: String? = nil) {
    (id, self.code, name, state, device) = (record.id, code, record.name, record.state, record.device)
    (created, expires) = (record.created.timestamp, record.expires.timestamp)
  }
}
