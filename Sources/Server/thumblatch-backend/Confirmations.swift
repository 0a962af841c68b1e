import Arguments
import BackendServer
import BackendWire
import ThumblatchModel

func startConfirmation(_ values: Values, _ output: Output) throws {
  let action = try ChallengeAPI.ConfirmationStart(
    actionType: values.required("type"), actionPayload: payload(values.all("field")))
  let lifetime: Duration =
    try values["lifetime"].map { try Duration(parsing: $0, as: "lifetime") }
    ?? ConfirmationRecord.usualLifetime
  let (record, pushes): (ConfirmationRecord, Int) = try MessageAdministration(values.database())
    .startConfirmation(
      action, for: values.required("USER"), lifetime: lifetime)
  try output.result(
    ConfirmationEntry(record, pushes: pushes),
    text: "Started the confirmation \(record.id), with a push to \(counted(pushes, "device")).")
}

func showConfirmation(_ values: Values, _ output: Output) throws {
  let entry = ConfirmationEntry(
    try MessageAdministration(values.database()).confirmation(values.required("ID")))
  try output.result(entry, text: table(ConfirmationEntry.headings, [entry.row()]))
}

func listConfirmations(_ values: Values, _ output: Output) throws {
  let entries: [ConfirmationEntry] = try MessageAdministration(values.database()).confirmations(
    of: values["USER"]
  ).map {
    ConfirmationEntry($0)
  }
  try output.list(entries, of: "confirmations", headings: ConfirmationEntry.headings) { try $0.row() }
}

func sendAlert(_ values: Values, _ output: Output) throws {
  let recipient: MessageAdministration.Recipient =
    switch (values["user"], values["device"]) {
    case (let name?, nil): .account(name)
    case (nil, let id?): .device(id)
    default: throw ThumblatchError(.invalidRequest, "Give either --user or --device.")
    }
  let pushes: Int = try MessageAdministration(values.database()).alert(
    recipient, type: values["type"] ?? defaultAlertType, message: values.required("MESSAGE"))
  try output.result(
    ["pushes": pushes], text: "The server will push the alert to \(counted(pushes, "device")).")
}

let defaultAlertType: String = "notice"

private func payload(_ fields: [String]) throws -> [String: JSONValue] {
  var members: [String: JSONValue] = [:]
  for field in fields {
    let parts: [Substring] = field.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
    guard parts.count == 2 else {
      throw ThumblatchError(
        .invalidRequest, "\(field.quoted) is not a field. Give NAME=VALUE, such as amount=12.50.")
    }
    let name: String = try parts[0].checked(as: "field name", limit: Limits.nameCharacters)
    let value: String = try parts[1].checked(as: "field \(name.quoted)", limit: Limits.purposeCharacters)
    guard members.updateValue(.string(value), forKey: name) == nil else {
      throw ThumblatchError(.invalidRequest, "The field \(name.quoted) is given twice.")
    }
  }
  return members
}

private struct ConfirmationEntry: Encodable {
  static let headings: [String] = ["TIME", "ID", "USER", "STATUS", "TYPE", "PAYLOAD"]

  let id: String
  let user: String
  let status: ChallengeAPI.ConfirmationState
  let type: String
  let payload: JSONValue
  let created: String
  let expires: String
  let decided: String?
  let key: String?
  var reason: String?
  var proof: [String: String]?
  let pushes: Int?

  init(_ record: ConfirmationRecord, pushes: Int? = nil) {
    id = record.id
    user = record.accountName
    status = record.state
    type = record.binding.actionType
    payload = .object(record.binding.actionPayload)
    created = record.created.timestamp
    expires = record.binding.expiresAt
    decided = record.verdict?.time.timestamp
    key = record.verdict?.key
    self.pushes = pushes
    guard let verdict = record.verdict else { return }
    switch verdict.outcome {
    case .rejected(let reason): self.reason = reason
    case .approved(let signature, let form):
      proof = [
        "binding": record.bindingText, "challenge": form.challenge(for: record.challenge),
        "signedBytes": form.rawValue,
        "publicKey": verdict.publicKey.pem, "signature": signature.base64,
      ]
    }
  }

  func row() throws -> [String] { [created, id, user, status.rawValue, type, try payload.text()] }
}
