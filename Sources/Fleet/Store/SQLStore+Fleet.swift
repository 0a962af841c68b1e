import SQLite
import ThumblatchModel

/// `FleetStore`'s join codes and roster.
extension SQLStore {
  func add(_ code: JoinCodeRecord, hash: TokenHash) throws {
    try database.run(
      "INSERT INTO join_codes (id, hash, name, created, expires) VALUES (?, ?, ?, ?, ?)", code.id, hash,
      code.name, code.created, code.expires)
  }

  func save(_ code: JoinCodeRecord) throws {
    try database.run(
      "UPDATE join_codes SET cancelled = ?, device = ?, spent = ? WHERE id = ?", code.cancelled, code.device,
      code.spent, code.id)
  }

  func joinCode(_ hash: TokenHash) throws -> JoinCodeRecord? {
    try database.run(
      "SELECT id, name, created, expires, cancelled, device, spent FROM join_codes WHERE hash = ?", hash
    ).first.map(JoinCodeRecord.init)
  }

  func joinCodes() throws -> [JoinCodeRecord] {
    try database.run(
      "SELECT id, name, created, expires, cancelled, device, spent FROM join_codes ORDER BY created, id"
    ).map(JoinCodeRecord.init)
  }

  func markJoined(_ device: DeviceRecord, at now: Moment) throws {
    try database.run(
      "INSERT INTO joined_devices (device, joined) VALUES (?, ?) ON CONFLICT DO NOTHING", device.id, now)
  }

  func joined(device id: String) throws -> Moment? {
    try database.run("SELECT joined FROM joined_devices WHERE device = ?", id).first?.value(
      0, as: Moment.self)
  }

  func fleetPushAddresses() throws -> [String?] {
    try database.run(
      "SELECT push_address FROM devices JOIN joined_devices ON device = id WHERE revoked IS NULL"
    ).map { try $0.value(0, as: String?.self) }
  }

  func rosterVersion() throws -> Int64 {
    guard let row = try database.run("SELECT version FROM roster WHERE id = 1").first else {
      throw damage(to: "roster")
    }
    return try row.value(0)
  }

  func saveRosterVersion(_ version: Int64) throws {
    try database.run("UPDATE roster SET version = ? WHERE id = 1", version)
  }

  func people() throws -> [PersonRecord] {
    try database.run(
      """
      SELECT people.id, people.name, role, accounts.name, added, departed, departed_version
      FROM people LEFT JOIN accounts ON accounts.id = account ORDER BY added, people.id
      """
    ).map { row in
      try PersonRecord(
        id: row.value(0), name: OperatorName(row.value(1)), role: row.keyword(2), account: row.value(3),
        added: row.value(4), left: row.value(5), leftIn: row.value(6))
    }
  }

  func save(_ person: PersonRecord) throws {
    let accountID: String? = try person.account.flatMap(account(named:))?.id
    try database.run(
      """
      INSERT INTO people (id, name, role, account, added, departed, departed_version) VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET name = excluded.name, role = excluded.role, account = excluded.account,
        departed = excluded.departed, departed_version = excluded.departed_version
      """, person.id, person.name.description, person.role.rawValue, accountID, person.added, person.left,
      person.leftIn)
  }

  func isDisabled(account id: String) throws -> Bool {
    try !database.run("SELECT 1 FROM disabled_accounts WHERE account = ?", id).isEmpty
  }

  func setDisabled(_ account: Account, since: Moment?) throws {
    try database.run("DELETE FROM disabled_accounts WHERE account = ?", account.id)
    guard let since else { return }
    try database.run("INSERT INTO disabled_accounts (account, disabled) VALUES (?, ?)", account.id, since)
  }
}

extension JoinCodeRecord {
  fileprivate init(_ row: Row) throws {
    try self.init(
      id: row.value(0), name: row.value(1), created: row.value(2), expires: row.value(3),
      cancelled: row.value(4), device: row.value(5), spent: row.value(6))
  }
}
