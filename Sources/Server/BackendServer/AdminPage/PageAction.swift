import BackendWire
import HTTPServer
import ThumblatchModel

/// A change that the page can make. Each is a command too, and has its name and the names of its options.
struct PageAction: Sendable {
  struct Form {
    fileprivate let values: [String: String]

    var subject: String { values["subject"] ?? "" }
    var sites: [String] { self["site"].map { [$0] } ?? [] }
    subscript(option: String) -> String? { values[option] }
    func role() throws -> Role? { try self["role"].map { try Role(parsing: $0, as: "role") } }

    func siteSettings() throws -> SiteAdministration.Settings {
      try SiteAdministration.Settings(
        name: self["name"], startsRoaming: isOn("roaming") == true, managersEnroll: isOn("managers-enroll"),
        account: self["account"])
    }

    /// Only an administrator of the whole fleet may give any of these options.
    func target(_ usual: AdminScope.Target, unlessAnyOf options: String...) -> AdminScope.Target {
      options.contains { self[$0] != nil } ? .fleet : usual
    }

    private func isOn(_ option: String) throws -> Bool? {
      guard let value = self[option] else { return nil }
      guard ["yes", "no"].contains(value) else {
        throw ThumblatchError(.invalidRequest, "\(option.quoted) must be yes or no.")
      }
      return value == "yes"
    }
  }

  static let all: [PageAction] = [
    PageAction("device lock") {
      .device($0.subject)
    } change: {
      _ = try DeviceAdministration($0).lock(device: $1.subject)
    },
    PageAction("device revoke") {
      .device($0.subject)
    } change: {
      _ = try DeviceAdministration($0).revoke(device: $1.subject)
    },
    PageAction("key revoke") {
      .key($0.subject)
    } change: {
      _ = try DeviceAdministration($0).revoke(key: $1.subject)
    },
    PageAction("receipt release") {
      .release($0.subject)
    } change: {
      _ = try ReceiptAdministration($0).decide(receipt: $1.subject, release: true)
    },
    PageAction("receipt decline") {
      .approval($0.subject)
    } change: {
      _ = try ReceiptAdministration($0).decide(receipt: $1.subject, release: false)
    },
    PageAction("site add", options: ["account", "managers-enroll", "roaming"]) {
      _ in
      .fleet
    } change: {
      _ = try SiteAdministration($0).addSite($1.subject, with: $1.siteSettings())
    },
    PageAction(
      "site set", options: ["account", "managers-enroll", "name", "roaming"]
    ) {
      $0.target(.site($0.subject), unlessAnyOf: "account", "name", "roaming")
    } change: {
      _ = try SiteAdministration($0).changeSite($1.subject, with: $1.siteSettings())
    },
    PageAction(
      "roster add", options: ["account", "number", "role", "site"]
    ) {
      $0.target(.newcomer(name: $0.subject, number: $0["number"], site: $0["site"]), unlessAnyOf: "account")
    } change: {
      _ = try RosterAdministration($0).addPerson(
        $1.subject, role: $1.role() ?? .operator, account: $1["account"], number: $1["number"], at: $1.sites)
    },
    PageAction(
      "roster set", options: ["account", "name", "number", "role", "site"]
    ) {
      $0.target(
        .person(record: $0.subject, site: $0["site"], newName: $0["name"], newNumber: $0["number"]),
        unlessAnyOf: "account")
    } change: {
      _ = try RosterAdministration($0).changePerson(
        $1.subject, newName: $1["name"], role: $1.role(), account: $1["account"], number: $1["number"],
        at: $1.sites)
    },
    PageAction("roster leave", options: ["site"]) {
      .person(record: $0.subject, site: $0["site"])
    } change: {
      _ = try RosterAdministration($0).markLeft($1.subject, at: $1.sites)
    },
    PageAction("join-code cancel") {
      .joinCode($0.subject)
    } change: {
      _ = try JoinCodeAdministration($0).cancelJoinCode($1.subject)
    },
    PageAction(
      command: "join-code add", members: ["devices", "lifetime", "name", "site"]
    ) {
      .site($0["site"])
    } run: { database, form in
      let lifetime: Duration? = try form["lifetime"].map { try Duration(parsing: $0, as: "lifetime") }
      guard let devices = Int(form["devices"]?.trimmed ?? "1") else {
        throw ThumblatchError(.invalidRequest, "The number of devices must be a whole number.")
      }
      let made = try JoinCodeAdministration(database).addJoinCode(
        name: form["name"], lifetime: lifetime ?? JoinCodeRecord.usualLifetime, site: form["site"],
        devices: devices)
      return ["code": made.code.text, "id": made.record.id]
    },
  ]

  let command: String
  fileprivate let members: [String]
  fileprivate let target: @Sendable (Form) -> AdminScope.Target
  fileprivate let run: @Sendable (BackendDatabase, Form) throws -> [String: String]

  func perform(_ call: Call, by administrator: Administrator, in database: BackendDatabase) throws -> Response
  {
    let form = Form(values: try call.body())
    if let stray = form.values.keys.sorted().first(where: { !members.contains($0) }) {
      throw Refusal(.invalidRequest, "\"\(command)\" takes no \(stray.quoted).")
    }
    // It is decided in the change's own transaction, so that nothing can move to another site in between.
    let admit: @Sendable (Store) throws -> AdminAction = { store in
      guard let present = try store.administrators.find(id: administrator.id) else {
        throw Refusal(.tokenInvalid, "The session has ended. Sign in again.")
      }
      let site: SiteRecord? = try AdminScope(of: present).admit(target(form), in: store)
      return try entry(for: form, at: site, by: present, in: store)
    }
    return try .ok("Done.", AdminAction.$admitting.withValue(admit) { try run(database, form) })
  }

  /// The page names sites and people by their ids, and the log by their names.
  private func entry(for form: Form, at site: SiteRecord?, by administrator: Administrator, in store: Store)
    throws -> AdminAction
  {
    var (subject, details): (String, [String: String]) = (form.subject, form.values)
    details["subject"] = nil
    if let text = form["site"] { details["site"] = try store.sites.find(id: text)?.name ?? text }
    if command == "site set" { subject = try store.sites.find(id: subject)?.name ?? subject }
    if command.hasPrefix("roster"),
      let person = try store.roster.people().first(where: { $0.id == form.subject })
    {
      subject = person.name.description
    }
    var action = AdminAction(
      command, on: subject, details: details.sorted { $0.key < $1.key }, by: administrator)
    action.site = site?.id
    return action
  }
}

extension PageAction {
  /// One with a subject, and nothing to give back.
  fileprivate init(
    _ command: String, options: [String] = [], target: @escaping @Sendable (Form) -> AdminScope.Target,
    change: @escaping @Sendable (BackendDatabase, Form) throws -> Void
  ) {
    self.init(command: command, members: ["subject"] + options, target: target) { database, form in
      try change(database, form)
      return [:]
    }
  }
}
