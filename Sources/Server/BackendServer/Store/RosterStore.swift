import SQLite
import ThumblatchModel

/// The people who work in the fleet.
struct RosterStore {
  let sql: any SQLConnection

  func version() throws -> Int64 {
    guard let row = try sql.run("SELECT version FROM roster WHERE id = 1").first else {
      throw damage(to: "roster")
    }
    return try row.value(0)
  }

  func saveVersion(_ version: Int64) throws {
    try sql.run("UPDATE roster SET version = ? WHERE id = 1", version)
  }

  /// Oldest first, including those who have left.
  func people() throws -> [PersonRecord] {
    try sql.run(
      """
      SELECT people.id, people.name, role, accounts.name, added, departed, departed_version, changed_version
      FROM people LEFT JOIN accounts ON accounts.id = account ORDER BY added, people.id
      """
    ).map { row in
      try PersonRecord(
        id: row.value(0), name: OperatorName(row.value(1)), role: row.keyword(2), account: row.value(3),
        added: row.value(4), left: row.value(5), leftIn: row.value(6), changedIn: row.value(7))
    }
  }

  /// Those who have left, once under each name that they have had, with the roster's version in which they left.
  func leavers() throws -> [(name: OperatorName, left: Moment, leftIn: Int64)] {
    try sql.run(
      """
      SELECT name, departed, departed_version FROM people WHERE departed IS NOT NULL
      UNION ALL
      SELECT former_names.name, departed, departed_version
      FROM former_names JOIN people ON people.id = person WHERE departed IS NOT NULL
      """
    ).map { try (OperatorName($0.value(0)), $0.value(1), $0.value(2)) }
  }

  /// Call it before the person gets another name.
  func rememberName(of person: PersonRecord) throws {
    try sql.run(
      "INSERT INTO former_names (person, name) VALUES (?, ?) ON CONFLICT DO NOTHING", person.id,
      person.name.description)
  }

  func save(_ person: PersonRecord) throws {
    let accountID: String? = try person.account.flatMap(AccountStore(sql: sql).find(named:))?.id
    try sql.run(
      """
      INSERT INTO people (id, name, role, account, added, departed, departed_version, changed_version)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET name = excluded.name, role = excluded.role, account = excluded.account,
        departed = excluded.departed, departed_version = excluded.departed_version,
        changed_version = excluded.changed_version
      """, person.id, person.name.description, person.role.rawValue, accountID, person.added, person.left,
      person.leftIn, person.changedIn)
  }
}
