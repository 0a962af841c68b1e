import Cryptography
import SQLite
import ThumblatchModel

/// The store in one SQLite file. This part has the accounts and their logins.
final class SQLiteStore: Store {
  let database: Database

  init(path: String, create: Bool) throws { database = try Schema.open(path, create: create) }

  func transaction<Value>(_ body: () throws -> Value) throws -> Value { try database.transaction(body) }

  func snapshot<Value>(_ body: () throws -> Value) throws -> Value {
    try database.run("BEGIN DEFERRED")
    // SQLite has already rolled back after some errors, and then this fails harmlessly.
    defer { _ = try? database.run("ROLLBACK") }
    return try body()
  }

  func removeExpired(at now: Moment) throws {
    try database.run("DELETE FROM login_failures WHERE expires <= ?", now)
    try database.run("DELETE FROM families WHERE expires <= ?", now)
    try database.run("DELETE FROM tokens WHERE expires <= ?", now)
    try database.run("DELETE FROM challenges WHERE expires <= ?", now)
    try database.run("DELETE FROM approvals WHERE expires <= ?", now)
  }

  func add(_ account: Account) throws {
    try database.run(
      "INSERT INTO accounts (id, name, folded_name, password, currency, balance) VALUES (?, ?, ?, ?, ?, ?)",
      account.id, account.name, Account.folded(account.name), account.password.encoded,
      account.balance.currency.code, account.balance.minorUnits)
  }

  func account(id: String) throws -> Account? {
    try database.run("SELECT id, name, password, currency, balance FROM accounts WHERE id = ?", id)
      .first.map(Account.init)
  }

  func account(named name: String) throws -> Account? {
    try database.run(
      "SELECT id, name, password, currency, balance FROM accounts WHERE folded_name = ?", Account.folded(name)
    ).first.map(Account.init)
  }

  func accounts() throws -> [Account] {
    try database.run("SELECT id, name, password, currency, balance FROM accounts ORDER BY folded_name")
      .map(Account.init)
  }

  func saveBalance(of account: Account) throws {
    try database.run("UPDATE accounts SET balance = ? WHERE id = ?", account.balance.minorUnits, account.id)
  }

  func loginFailures(for name: TokenHash, at now: Moment) throws -> LoginFailures? {
    try database.run(
      "SELECT count, latest, expires FROM login_failures WHERE name_hash = ? AND expires > ?", name, now
    ).first.map { LoginFailures(count: try $0.value(0), latest: try $0.value(1), expires: try $0.value(2)) }
  }

  func save(_ failures: LoginFailures, for name: TokenHash) throws {
    try database.run(
      "INSERT OR REPLACE INTO login_failures (name_hash, count, latest, expires) VALUES (?, ?, ?, ?)",
      name, failures.count, failures.latest, failures.expires)
  }

  func removeLoginFailures(for name: TokenHash) throws {
    try database.run("DELETE FROM login_failures WHERE name_hash = ?", name)
  }

  func save(_ family: Family) throws {
    try database.run(
      """
      INSERT INTO families (id, account, last_used, expires) VALUES (?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET last_used = excluded.last_used, expires = excluded.expires
      """, family.id, family.account, family.lastUsed, family.expires)
  }

  func remove(_ family: Family) throws { try database.run("DELETE FROM families WHERE id = ?", family.id) }

  func add(_ token: Token) throws {
    try database.run(
      "INSERT INTO tokens (hash, kind, family, parent, expires) VALUES (?, ?, ?, ?, ?)",
      token.hash, token.kind.rawValue, token.family, token.parent, token.expires)
  }

  func token(_ hash: TokenHash, kind: Token.Kind, at now: Moment) throws -> (Token, Family)? {
    let rows: [Row] = try database.run(
      """
      SELECT family, parent, tokens.expires, account, last_used, families.expires
      FROM tokens JOIN families ON families.id = family WHERE hash = ? AND kind = ? AND tokens.expires > ?
      """, hash, kind.rawValue, now)
    guard let row = rows.first else { return nil }
    return try (
      Token(hash: hash, kind: kind, family: row.value(0), parent: row.value(1), expires: row.value(2)),
      Family(id: row.value(0), account: row.value(3), lastUsed: row.value(4), expires: row.value(5))
    )
  }
}

extension Account {
  fileprivate init(_ row: Row) throws {
    try self.init(
      id: row.value(0), name: row.value(1), password: PasswordHash(encoded: row.value(2)),
      balance: Money(minorUnits: row.value(4), currency: Currency(row.value(3))))
  }
}

extension Moment: SQLValue {
  public var cell: Cell { unixMilliseconds.cell }
  public init?(cell: Cell) {
    guard let number = Int64(cell: cell) else { return nil }
    self.init(unixMilliseconds: number)
  }
}

extension TokenHash: SQLValue {
  var cell: Cell { bytes.cell }
  init?(cell: Cell) {
    guard let bytes = Bytes(cell: cell) else { return nil }
    self.init(bytes: bytes)
  }
}
