import Arguments
import BackendServer
import ThumblatchModel

func addPerson(_ values: Values, _ output: Output) throws {
  let change: RosterChange = try RosterAdministration(values.database()).addPerson(
    values.required("NAME"), role: values.keyword("role") ?? .operator, account: values["account"])
  try output.result(
    Changed(change),
    text:
      "Added \(change.person.name) as \(change.person.role.rawValue). At each device, a technician gives them a PIN or a finger."
  )
}

func changePerson(_ values: Values, _ output: Output) throws {
  guard ["role", "name", "account"].contains(where: values.has) else {
    throw ThumblatchError(.invalidRequest, "Say what to change, with --role, --name or --account.")
  }
  let change: RosterChange = try RosterAdministration(values.database()).changePerson(
    values.required("NAME"), newName: values["name"], role: values.keyword("role"), account: values["account"]
  )
  try output.result(
    Changed(change), text: "The roster has \(change.person.name) as \(change.person.role.rawValue).")
}

func markLeft(_ values: Values, _ output: Output) throws {
  let change: RosterChange = try RosterAdministration(values.database()).markLeft(values.required("NAME"))
  let account: String =
    change.person.account.map {
      "Disabled the account \($0.quoted), and ended \(counted(change.logins, "login"))."
    }
    ?? "The roster names no account of theirs, so none was disabled."
  try output.result(
    Changed(change),
    text: "\(change.person.name) has left, and each device removes them when it is next online. \(account)")
}

func listPeople(_ values: Values, _ output: Output) throws {
  struct Listing: Encodable {
    let version: Int64
    let people: [PersonEntry]
  }
  let (version, people): (Int64, [PersonRecord]) = try RosterAdministration(values.database()).roster()
  let rows: [[String]] = people.map {
    [$0.name.description, $0.role.rawValue, $0.account ?? "-", $0.left?.timestamp ?? "-"]
  }
  try output.result(
    Listing(version: version, people: people.map(PersonEntry.init)),
    text: rows.isEmpty ? "The roster is empty." : table(["NAME", "ROLE", "USER", "LEFT"], rows))
}

private struct Changed: Encodable {
  let person: PersonEntry
  let version: Int64
  let logins: Int?

  init(_ change: RosterChange) {
    (person, version) = (PersonEntry(change.person), change.version)
    logins = change.person.left == nil ? nil : change.logins
  }
}

private struct PersonEntry: Encodable {
  let id: String
  let name: OperatorName
  let role: Role
  let user: String?
  let added: String
  let left: String?

  init(_ person: PersonRecord) {
    (id, name, role, user) = (person.id, person.name, person.role, person.account)
    (added, left) = (person.added.timestamp, person.left?.timestamp)
  }
}
