import SQLite
import ThumblatchModel

/// The people who work at each site.
struct RosterStore {
  let sql: any SQLConnection

  /// Of every site, oldest first, including those who have left.
  func people() throws -> [PersonRecord] {
    try sql.run(
      """
      SELECT people.id, site, employee, people.name, full_name, number, role, accounts.name, added, departed,
        departed_version, left_fleet, changed_version, pays_from
      FROM people LEFT JOIN accounts ON accounts.id = account ORDER BY added, people.id
      """
    ).map(PersonRecord.init)
  }

  /// The site's people as its devices know them, oldest first, including those who have left it.
  func people(at site: SiteRecord) throws -> [PersonRecord] {
    try sql.run(
      """
      SELECT people.id, site, employee, people.name, full_name, number, role, accounts.name, added, departed,
        departed_version, left_fleet, changed_version, pays_from
      FROM people LEFT JOIN accounts ON accounts.id = account WHERE site = ? ORDER BY added, people.id
      """, site.id
    ).map(PersonRecord.init)
  }

  /// Also finds someone who has left.
  func person(id: String) throws -> PersonRecord? {
    try sql.run(
      """
      SELECT people.id, site, employee, people.name, full_name, number, role, accounts.name, added, departed,
        departed_version, left_fleet, changed_version, pays_from
      FROM people LEFT JOIN accounts ON accounts.id = account WHERE people.id = ?
      """, id
    ).first.map(PersonRecord.init)
  }

  func formerNames(of person: PersonRecord) throws -> [OperatorName] {
    try sql.run("SELECT name FROM former_names WHERE person = ?", person.id).map {
      try OperatorName($0.value(0))
    }
  }

  /// Those who have left the site, once under each name that they have had there, with the roster's version in
  /// which they left.
  func leavers(of site: SiteRecord) throws -> [(name: OperatorName, left: Moment, leftIn: Int64)] {
    try sql.run(
      """
      SELECT name, departed, departed_version FROM people WHERE site = ?1 AND departed IS NOT NULL
      UNION ALL
      SELECT former_names.name, departed, departed_version
      FROM former_names JOIN people ON people.id = person WHERE site = ?1 AND departed IS NOT NULL
      """, site.id
    ).map { try (OperatorName($0.value(0)), $0.value(1), $0.value(2)) }
  }

  /// Each time that an owner of the account left the site.
  func departures(ofAccount id: String, from site: SiteRecord) throws -> [Moment] {
    try sql.run(
      "SELECT departed FROM people WHERE site = ? AND account = ? AND departed IS NOT NULL", site.id, id
    ).map { try $0.value(0, as: Moment.self) }
  }

  /// Call it before the person gets another name.
  func rememberName(of person: PersonRecord) throws {
    try sql.run(
      "INSERT INTO former_names (person, name) VALUES (?, ?) ON CONFLICT DO NOTHING", person.id,
      person.name.description)
  }

  /// A leaver's encrypted fingers and PIN go with them.
  func save(_ person: PersonRecord) throws {
    if person.left != nil {
      try sql.run("DELETE FROM site_records WHERE site = ? AND person = ?", person.site, person.id)
    }
    let accountID: String? = try person.account.flatMap(AccountStore(sql: sql).find(named:))?.id
    try sql.run(
      """
      INSERT INTO people (id, site, employee, name, full_name, number, role, account, added, departed,
        departed_version, left_fleet, changed_version, pays_from)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET name = excluded.name, full_name = excluded.full_name, number = excluded.number,
        role = excluded.role, account = excluded.account, departed = excluded.departed,
        departed_version = excluded.departed_version, left_fleet = excluded.left_fleet,
        changed_version = excluded.changed_version, pays_from = excluded.pays_from
      """, person.id, person.site, person.employee, person.name.description, person.fullName.description,
      person.number?.description, person.role.rawValue, accountID, person.added, person.left, person.leftIn,
      Int64(person.hasLeftFleet ? 1 : 0), person.changedIn, person.paysFrom)
  }
}

extension PersonRecord {
  fileprivate init(_ row: Row) throws {
    try self.init(
      id: row.value(0), site: row.value(1), employee: row.value(2), name: OperatorName(row.value(3)),
      fullName: OperatorName(row.value(4)),
      number: row.value(5, as: String?.self).map { try StaffNumber($0) },
      role: row.keyword(6), account: row.value(7), added: row.value(8), left: row.value(9),
      leftIn: row.value(10),
      hasLeftFleet: row.value(11, as: Int64.self) == 1, changedIn: row.value(12), paysFrom: row.value(13))
  }
}
