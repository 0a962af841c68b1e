import BackendWire
import HTTPServer
import ThumblatchModel

/// A change that the page can make. Each is a command too, and has its name and the names of its options.
struct PageAction: Sendable {
  struct Form {
    fileprivate let values: [String: String]

    var subject: String { values["subject"] ?? "" }
    subscript(option: String) -> String? { values[option] }
    func role() throws -> Role? { try self["role"].map { try Role(parsing: $0, as: "role") } }
  }

  static let all: [PageAction] = [
    PageAction("device lock") { _ = try DeviceAdministration($0).lock(device: $1.subject) },
    PageAction("device revoke") { _ = try DeviceAdministration($0).revoke(device: $1.subject) },
    PageAction("key revoke") { _ = try DeviceAdministration($0).revoke(key: $1.subject) },
    PageAction("receipt release") {
      _ = try ReceiptAdministration($0).decide(receipt: $1.subject, release: true)
    },
    PageAction("receipt decline") {
      _ = try ReceiptAdministration($0).decide(receipt: $1.subject, release: false)
    },
    PageAction("roster add", options: ["account", "role"]) {
      _ = try RosterAdministration($0).addPerson(
        $1.subject, role: $1.role() ?? .operator, account: $1["account"])
    },
    PageAction("roster set", options: ["account", "name", "role"]) {
      _ = try RosterAdministration($0).changePerson(
        $1.subject, newName: $1["name"], role: $1.role(), account: $1["account"])
    },
    PageAction("roster leave") { _ = try RosterAdministration($0).markLeft($1.subject) },
    PageAction("join-code cancel") { _ = try JoinCodeAdministration($0).cancelJoinCode($1.subject) },
    PageAction(command: "join-code add", members: ["lifetime", "name"]) { database, form in
      let lifetime: Duration? = try form["lifetime"].map { try Duration(parsing: $0, as: "lifetime") }
      let made = try JoinCodeAdministration(database).addJoinCode(
        name: form["name"], lifetime: lifetime ?? JoinCodeRecord.usualLifetime)
      return ["code": made.code.text, "id": made.record.id]
    },
  ]

  let command: String
  fileprivate let members: [String]
  fileprivate let run: @Sendable (BackendDatabase, Form) throws -> [String: String]

  func perform(_ call: Call, by administrator: Administrator, in database: BackendDatabase) throws -> Response
  {
    let form = Form(values: try call.body())
    if let stray = form.values.keys.sorted().first(where: { !members.contains($0) }) {
      throw Refusal(.invalidRequest, "\"\(command)\" takes no \(stray.quoted).")
    }
    let details: [(String, String)] = form.values.filter { $0.key != "subject" }.sorted { $0.key < $1.key }
    let action = AdminAction(command, on: form.subject, details: details, by: administrator.name, via: .page)
    return try .ok("Done.", AdminAction.$current.withValue(action) { try run(database, form) })
  }
}

extension PageAction {
  /// One with a subject, and nothing to give back.
  fileprivate init(
    _ command: String, options: [String] = [],
    change: @escaping @Sendable (BackendDatabase, Form) throws -> Void
  ) {
    self.init(command: command, members: ["subject"] + options) { database, form in
      try change(database, form)
      return [:]
    }
  }
}
