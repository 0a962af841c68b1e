import StaffFile
import ThumblatchModel

/// What a change to the roster did.
public struct RosterChange: Sendable {
  /// The first of `records`.
  public let person: PersonRecord
  /// One for each site whose roster changed.
  public let records: [PersonRecord]
  /// The ids of the other sites at which they work.
  public let otherSites: [String]
  /// How many of a leaver's logins were ended.
  public let logins: Int

  /// Of the roster that `person` is on, after the change.
  public var version: Int64 { person.changedIn }
}

/// What the administrator can do with the sites' rosters. Each change wakes the devices of the sites that it concerns.
///
/// A person is named by their name, their staff number or the id of one of their records. A site is named by its
/// name or its id, or as `SITE=ROLE` where they get a role of its own there.
public struct RosterAdministration: Sendable {
  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// Of one site or of all, oldest first, including those who have left. The version is the highest of those sites'.
  public func roster(at name: String? = nil) throws -> (version: Int64, people: [PersonRecord]) {
    try database.snapshot { store in
      guard let site = try name.map(store.sites.require(named:)) else {
        return (try store.sites.all().map(\.version).max() ?? 1, try store.roster.people())
      }
      return (site.version, try store.roster.people(at: site))
    }
  }

  /// Adds a newcomer, or someone who works at other sites already. Naming an `account` that was disabled enables it again.
  public func addPerson(
    _ text: String, role: Role, account: String?, number: String? = nil, at sites: [String] = []
  ) throws -> RosterChange {
    let number: StaffNumber? = try number.map { try StaffNumber($0) }
    return try edit { store, editor in
      var employee: Employee =
        try Self.known(text, number: number, among: editor.employees)
        ?? Employee(id: newID(), name: OperatorName(text), number: number)
      let postings: [(site: SiteRecord, role: Role?)] =
        try sites.isEmpty ? [(store.site(named: nil, at: .now), nil)] : Self.postings(sites, in: store)
      for (site, own) in postings {
        guard employee.roles.updateValue(own ?? role, forKey: site.id) == nil else {
          throw ThumblatchError(
            .alreadyExists,
            "\(employee.label) is already on the roster of \(site.name.quoted). Nothing was changed.")
        }
      }
      if let account { try editor.claim(accountNamed: account, for: &employee) }
      return try editor.save(employee)
    }
  }

  /// What is nil stays as it is. The role is for `sites`, or for all of theirs; the rest is the same at every site.
  /// An empty `account` ends their paying without a password. The account stays theirs, so leaving still disables it.
  public func changePerson(
    _ text: String, newName: String?, role: Role?, account: String?, number: String? = nil,
    at sites: [String] = []
  ) throws -> RosterChange {
    try edit { store, editor in
      let postings: [(site: SiteRecord, role: Role?)] = try Self.postings(sites, in: store)
      var employee: Employee = try Self.employee(
        text, at: postings.map(\.site), among: editor.employees, in: store)
      let touched: [String] = postings.isEmpty ? Array(employee.roles.keys) : postings.map(\.site.id)
      for site in touched {
        employee.roles[site] = postings.first { $0.site.id == site }?.role ?? role ?? employee.roles[site]
      }
      employee.name = try newName.map { try OperatorName($0) } ?? employee.name
      employee.number = try number.map { try StaffNumber($0) } ?? employee.number
      employee.needsPassword = account == ""
      if let account, !account.isEmpty { try editor.claim(accountNamed: account, for: &employee) }
      return try editor.save(employee, touching: Set(touched))
    }
  }

  /// Takes someone off `sites`, or off all of theirs. Once they work nowhere, their account is disabled.
  public func markLeft(_ text: String, at sites: [String] = []) throws -> RosterChange {
    try edit { store, editor in
      let named: [SiteRecord] = try sites.map(store.sites.require(named:))
      var employee: Employee = try Self.employee(text, at: named, among: editor.employees, in: store)
      employee.roles = employee.roles.filter { id, _ in !named.isEmpty && !named.contains { $0.id == id } }
      return try editor.save(employee)
    }
  }

  /// Adds, changes, moves and retires people as the file says, or does nothing. `site` is for the rows that name none.
  ///
  /// A file that was cut short looks like one whose last people have left, so it may retire at most `mostRetired`.
  /// A number that went to a newcomer looks like a change of name, so it may rename at most `mostRenamed`.
  public func importPeople(
    _ list: StaffList, site: String?, mostRetired: Int, mostRenamed: Int, isDryRun: Bool
  ) throws -> ImportOutcome {
    struct DryRun: Error { let outcome: ImportOutcome }
    do {
      return try database.pushing { store in
        let outcome: ImportOutcome = try RosterImport.run(list, site: site, in: store, at: .now)
        // Throwing rolls the transaction back.
        if isDryRun { throw DryRun(outcome: outcome) }
        let retired: [ImportOutcome.Step] = outcome.retired
        guard retired.count <= mostRetired else {
          let names: String = retired.prefix(5).map(\.name.description.quoted).joined(separator: ", ")
          throw ThumblatchError(
            .invalidRequest,
            "Nobody was imported. The file would retire \(retired.count) of the people at its sites: \(names)"
              + "\(retired.count > 5 ? " and others, whom --dry-run lists" : ""). That erases their fingers and PINs. "
              + "If the file is whole and they have left, add --retire \(retired.count).")
        }
        let renamed: [String] = outcome.renamed.compactMap { step in
          step.formerName.map { "\($0.description.quoted) to \(step.name.description.quoted)" }
        }
        guard renamed.count <= mostRenamed else {
          let names: String = renamed.prefix(5).joined(separator: ", ")
          throw ThumblatchError(
            .invalidRequest,
            "Nobody was imported. The file would rename \(names)"
              + "\(renamed.count > 5 ? " and others, whom --dry-run lists" : ""). They keep their fingers and PINs. "
              + "If a staff number has gone to someone new, run \"roster leave\" for its last holder first. "
              + "If they are the same people, add --rename \(renamed.count).")
        }
        return outcome
      }
    } catch let dryRun as DryRun {
      return dryRun.outcome
    }
  }

  /// `change` returns one employee's records that it has changed.
  private func edit(_ change: @Sendable (Store, inout RosterEditor) throws -> [PersonRecord]) throws
    -> RosterChange
  {
    try database.pushing { store in
      var editor = try RosterEditor(store, at: .now)
      let records: [PersonRecord] = try change(store, &editor)
      try editor.checkLimits()
      guard let first = records.first else { throw damage(to: "roster") }
      let others: [String] = editor.employees.records(of: first.employee).map(\.site).filter { site in
        !records.contains { $0.site == site }
      }
      return RosterChange(person: first, records: records, otherSites: others, logins: editor.endedLogins)
    }
  }

  private static func postings(_ texts: [String], in store: Store) throws -> [(site: SiteRecord, role: Role?)]
  {
    try texts.map { text in
      guard let sign = text.firstIndex(of: "=") else { return (try store.sites.require(named: text), nil) }
      return (
        try store.sites.require(named: String(text[..<sign])),
        try Role(parsing: String(text[sign...].dropFirst()), as: "role")
      )
    }
  }

  /// The employee who is being added to another site. Nil for a newcomer.
  ///
  /// Someone who has a number is known only by it, so that a namesake at another site is never taken for them.
  private static func known(_ text: String, number: StaffNumber?, among employees: Employees) throws
    -> Employee?
  {
    let (name, matches): (OperatorName, [Employee]) = (try OperatorName(text), try employees.matching(text))
    if let number { return matches.first { $0.number == number } }
    guard let match = matches.first else { return nil }
    guard matches.count == 1, match.number == nil || match.name != name else {
      throw ThumblatchError(
        .alreadyExists,
        "\(match.label) is already on the roster. Give --number: theirs to add them to a site, or another for a namesake."
      )
    }
    return match
  }

  /// The one employee whom `text` names, who must work at each of `sites`.
  private static func employee(
    _ text: String, at sites: [SiteRecord], among employees: Employees, in store: Store
  )
    throws -> Employee
  {
    let anywhere: [Employee] = try employees.matching(text)
    let matches: [Employee] = anywhere.filter { one in sites.allSatisfy { one.roles[$0.id] != nil } }
    if matches.count == 1 { return matches[0] }
    guard matches.isEmpty else {
      throw ThumblatchError(
        .invalidRequest,
        "\(text.quoted) may mean \(matches.map(\.label).sorted().joined(separator: " or ")). Give their staff number."
      )
    }
    if let one = anywhere.first, let site = sites.first(where: { one.roles[$0.id] == nil }) {
      throw ThumblatchError(.notFound, "\(text.quoted) is not on the roster of \(site.name.quoted).")
    }
    let (name, number): (OperatorName, StaffNumber?) = (try OperatorName(text), try? StaffNumber(text))
    let former: [PersonRecord] = try store.roster.people().filter {
      $0.name == name || number != nil && $0.number == number
    }
    if let left = former.compactMap(\.left).max() {
      throw ThumblatchError(.notFound, "\(text.quoted) left at \(left.timestamp).")
    }
    let hint: String =
      text.nearest(in: employees.all.map(\.name.description).sorted()).map { "Did you mean \($0.quoted)?" }
      ?? "\"roster list\" shows everyone."
    throw ThumblatchError(.notFound, "\(text.quoted) is not on the roster. \(hint)")
  }
}
