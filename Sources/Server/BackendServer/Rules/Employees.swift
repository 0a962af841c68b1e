import ThumblatchModel

/// One person, across all the sites at which they work.
struct Employee {
  let id: String
  var name: OperatorName
  var number: StaffNumber?
  /// The name of their account.
  var account: String?
  /// Its id, in the change that names it. A site that they join later does not inherit the right to spend from it,
  /// since a name alone may have brought them there.
  var namedAccount: String?
  /// True in the change that takes that right from all of their sites.
  var needsPassword: Bool = false
  /// By the site's id.
  var roles: [String: Role] = [:]

  /// For messages.
  var label: String { (number.map(name.with) ?? name).description.quoted }
}

/// Everyone who works in the fleet now.
struct Employees {
  /// By the employee's id. None of them has left.
  private var records: [String: [PersonRecord]] = [:]
  private var byNumber: [StaffNumber: String] = [:]
  private var byName: [OperatorName: Set<String>] = [:]
  /// The names in use on each site's devices, by the site's id.
  private var listed: [String: Set<OperatorName>] = [:]

  init(_ people: [PersonRecord]) {
    for (id, own) in Dictionary(grouping: people.filter { $0.left == nil }, by: \.employee) {
      set(own, of: id)
    }
  }

  var all: [Employee] { records.keys.compactMap { self[$0] } }

  subscript(id: String) -> Employee? {
    // The records differ only while a restored backend has heard from some of the sites.
    guard let own = records[id], let newest = own.max(by: { $0.changedIn < $1.changedIn }) else { return nil }
    return Employee(
      id: id, name: newest.fullName, number: newest.number, account: newest.account,
      roles: Dictionary(own.map { ($0.site, $0.role) }) { first, _ in first })
  }

  func records(of id: String) -> [PersonRecord] { records[id] ?? [] }
  func numbered(_ number: StaffNumber) -> Employee? { byNumber[number].flatMap { self[$0] } }
  func named(_ name: OperatorName) -> [Employee] { (byName[name] ?? []).sorted().compactMap { self[$0] } }
  func isListed(_ name: OperatorName, atSite id: String) -> Bool { listed[id]?.contains(name) == true }
  func count(atSite id: String) -> Int { listed[id]?.count ?? 0 }

  /// Whom an administrator may mean by a name, a staff number, a name as devices show it, or a record's id.
  func matching(_ text: String) throws -> [Employee] {
    let name = try OperatorName(text)
    let namesakes: [Employee] = named(name)
    guard namesakes.isEmpty else { return namesakes }
    if let one = (try? StaffNumber(text)).flatMap(numbered) { return [one] }
    return records.filter { _, own in
      own.contains { $0.id == text || $0.name == name || $0.number.map($0.fullName.with) == name }
    }.keys.compactMap { self[$0] }
  }

  /// The one besides `employee` whose account it is.
  func holder(of account: Account, besides employee: String?) -> Employee? {
    records.first { $0.key != employee && $0.value.contains { $0.account == account.name } }.flatMap {
      self[$0.key]
    }
  }

  /// Replaces an employee's records.
  mutating func set(_ own: [PersonRecord], of id: String) {
    for old in records[id] ?? [] {
      if let number = old.number, byNumber[number] == id { byNumber[number] = nil }
      byName[old.fullName]?.remove(id)
      listed[old.site]?.remove(old.name)
    }
    records[id] = own.isEmpty ? nil : own
    for record in own {
      if let number = record.number { byNumber[number] = id }
      byName[record.fullName, default: []].insert(id)
      listed[record.site, default: []].insert(record.name)
    }
  }
}
