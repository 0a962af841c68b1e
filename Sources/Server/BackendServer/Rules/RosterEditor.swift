import BackendWire
import Cryptography
import ThumblatchModel

/// Changes who works where, in one transaction of `BackendDatabase.pushing`.
///
/// Each site whose people change gets one new version, and no other site hears of it.
struct RosterEditor {
  /// The most bytes that a roster may have as JSON. Written as a JSON string it can double, and must still fit in a reply.
  private static let largestRoster: Int = Limits.backendReplyBytes * 3 / 8

  private let store: Store
  private let now: Moment
  private(set) var employees: Employees
  /// The sites that have their new version, by id.
  private var revised: [String: SiteRecord] = [:]
  /// The ids of the sites where someone was added or renamed.
  private var grown: Set<String> = []
  /// How many logins of leavers were ended.
  private(set) var endedLogins: Int = 0

  init(_ store: Store, at now: Moment) throws {
    (self.store, self.now) = (store, now)
    employees = Employees(try store.roster.people())
  }

  /// Makes the rosters agree with `wanted`, and returns the records that changed. An employee leaves each site at
  /// which they have no role, and with their last site the fleet. At the `touched` sites the record counts as changed anyway.
  @discardableResult
  mutating func save(_ wanted: Employee, touching touched: Set<String> = []) throws -> [PersonRecord] {
    var employee: Employee = wanted
    let (before, old): (Employee?, [PersonRecord]) = (employees[wanted.id], employees.records(of: wanted.id))
    if !employee.roles.isEmpty { try checkIdentity(of: employee, whoWas: before) }
    // An account that was known only by their name stays theirs under a new name, and is noted when they leave.
    if let before, employee.account == nil, before.name != employee.name || employee.roles.isEmpty {
      employee.account = try account(of: before)?.name
    }
    let drafts: [PersonRecord] = try employee.roles.sorted { $0.key < $1.key }.map { site, role in
      try record(of: employee, as: role, atSite: site, replacing: old.first { $0.site == site })
    }
    if before?.name != employee.name { try noteAccountOfOnlyEmployee(named: employee.name) }
    var (kept, changed): ([PersonRecord], [PersonRecord]) = ([], [])
    for var draft in drafts {
      let previous: PersonRecord? = old.first { $0.id == draft.id }
      if previous?.shown != draft.shown || touched.contains(draft.site) {
        if let previous, previous.name != draft.name { try store.roster.rememberName(of: previous) }
        if previous?.name != draft.name { grown.insert(draft.site) }
        draft.changedIn = try version(ofSite: draft.site)
        try store.roster.save(draft)
        changed.append(draft)
      }
      kept.append(draft)
    }
    changed += try end(old.filter { employee.roles[$0.site] == nil }, of: employee)
    employees.set(kept, of: employee.id)
    return changed
  }

  /// Gives the account to the employee, and enables it if it was disabled.
  func claim(accountNamed name: String, for employee: inout Employee) throws {
    let account: Account = try store.accounts.require(named: name)
    if let other = employees.holder(of: account, besides: employee.id) {
      throw ThumblatchError(.alreadyExists, "The account \(account.name.quoted) belongs to \(other.label).")
    }
    guard try !store.sites.anyPays(from: account) else {
      throw ThumblatchError(.alreadyExists, "The account \(account.name.quoted) is a site's own.")
    }
    try store.enable(account, at: now)
    (employee.account, employee.namedAccount) = (account.name, account.id)
  }

  /// Throws if the account is or was a person's. Nobody's leaving disables a site's account, so their password would last.
  func checkIsNobodys(_ wanted: Account) throws {
    let advice: String = "Give the site an account of its own, with \"account add\"."
    let namesakes: [Employee] = (try? OperatorName(wanted.name)).map(employees.named) ?? []
    let byName: Employee? = try namesakes.first { try account(of: $0)?.id == wanted.id }
    if let owner = employees.holder(of: wanted, besides: nil) ?? byName {
      throw ThumblatchError(
        .alreadyExists, "The account \(wanted.name.quoted) belongs to \(owner.label). \(advice)")
    }
    guard try store.accounts.disabledSince(account: wanted.id) == nil else {
      throw ThumblatchError(
        .alreadyExists, "The account \(wanted.name.quoted) is a leaver's, who knows its password. \(advice)")
    }
  }

  /// Throws if a site has outgrown its roster. Call it last.
  func checkLimits() throws {
    for site in grown.sorted().compactMap({ revised[$0] }) {
      guard employees.count(atSite: site.id) <= Limits.operators else {
        throw ThumblatchError(
          .tooLarge, "The roster of \(site.name.quoted) has reached its limit of \(Limits.operators) people.")
      }
      guard try JSON.encode(store.roster.people(at: site).map(\.entry)).count <= Self.largestRoster else {
        throw ThumblatchError(
          .tooLarge,
          "The roster of \(site.name.quoted), with its leavers, has reached its limit of \(Self.largestRoster >> 10) KiB."
        )
      }
    }
  }

  /// A number is one employee's, namesakes all have numbers, and nobody's name is another's number.
  private func checkIdentity(of employee: Employee, whoWas before: Employee?) throws {
    func taken(_ message: String) -> ThumblatchError { ThumblatchError(.alreadyExists, message) }
    if let number = employee.number, number != before?.number {
      let rivals: [Employee?] =
        try [employees.numbered(number)] + employees.named(OperatorName(number.description))
      if let other = rivals.compactMap({ $0 }).first(where: { $0.id != employee.id }) {
        throw taken("The staff number \(number) already stands for \(other.label).")
      }
    }
    guard employee.name != before?.name else { return }
    if let other = (try? StaffNumber(employee.name.description)).flatMap(employees.numbered),
      other.id != employee.id
    {
      throw taken("\(employee.name.description.quoted) is the staff number of \(other.label).")
    }
    if let other = employees.named(employee.name).first(where: { $0.number == nil || employee.number == nil })
    {
      throw taken(
        "\(other.label) is already on the roster. Two people of one name each need a staff number"
          + (other.number == nil ? ", which \"roster set --number\" gives to the first." : "."))
    }
  }

  private func record(of employee: Employee, as role: Role, atSite site: String, replacing old: PersonRecord?)
    throws
    -> PersonRecord
  {
    var record: PersonRecord =
      old
      ?? PersonRecord(
        id: newID(), site: site, employee: employee.id, name: employee.name, fullName: employee.name,
        role: role,
        added: now)
    if old?.fullName.description != employee.name.description || old?.number != employee.number {
      let choices: [OperatorName] = [employee.name, employee.number.map(employee.name.with)].compactMap { $0 }
      guard let free = choices.first(where: { $0 == old?.name || !employees.isListed($0, atSite: site) })
      else {
        throw ThumblatchError(.alreadyExists, "\(employee.label) is already on the roster.")
      }
      record.name = free
    }
    (record.fullName, record.number) = (employee.name, employee.number)
    let keepsLink: Bool = record.account == employee.account && !employee.needsPassword
    record.paysFrom = employee.namedAccount ?? (keepsLink ? record.paysFrom : nil)
    (record.role, record.account) = (role, employee.account)
    return record
  }

  private mutating func end(_ records: [PersonRecord], of employee: Employee) throws -> [PersonRecord] {
    guard !records.isEmpty else { return [] }
    let own: Account? = try account(of: employee)
    if let own, employee.roles.isEmpty {
      endedLogins += try store.disable(own, since: now, at: now)
    } else if let own {
      for record in records { endedLogins += try store.signOut(own, atSite: record.site, at: now) }
    }
    return try records.map { present in
      var record: PersonRecord = present
      let version: Int64 = try version(ofSite: record.site)
      (record.left, record.leftIn, record.changedIn) = (now, version, version)
      (record.hasLeftFleet, record.account) = (employee.roles.isEmpty, own?.name)
      try store.roster.save(record)
      return record
    }
  }

  /// The one that was named, or else one of a name that only they have. It is never another's or a site's.
  private func account(of employee: Employee) throws -> Account? {
    guard employee.account != nil || employees.named(employee.name).allSatisfy({ $0.id == employee.id }),
      let account = try store.accounts.find(named: employee.account ?? employee.name.description),
      employees.holder(of: account, besides: employee.id) == nil, try !store.sites.anyPays(from: account)
    else { return nil }
    return account
  }

  /// Before a namesake arrives, writes down the account that the first of that name has only by their name.
  private mutating func noteAccountOfOnlyEmployee(named name: OperatorName) throws {
    guard let first = employees.named(name).first, first.account == nil, let own = try account(of: first)
    else { return }
    var records: [PersonRecord] = employees.records(of: first.id)
    for index in records.indices {
      records[index].account = own.name
      try store.roster.save(records[index])
    }
    employees.set(records, of: first.id)
  }

  private mutating func version(ofSite id: String) throws -> Int64 {
    if let site = revised[id] { return site.version }
    guard var site = try store.sites.find(id: id) else { throw damage(to: "site") }
    try store.reviseRoster(of: &site, at: now)
    revised[id] = site
    return site.version
  }
}

extension PersonRecord {
  /// All that an administrator can change, to the letter.
  fileprivate var shown: [String?] {
    [name.description, fullName.description, number?.description, role.rawValue, account, paysFrom]
  }
}
