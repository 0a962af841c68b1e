import Cryptography
import SQLite
import ThumblatchModel

/// The store in SQL that both databases understand. This part has the accounts and their logins.
final class SQLStore: Store {
  let database: any SQLConnection

  init(database: any SQLConnection) { self.database = database }

  func removeExpired(at now: Moment) throws {
    try database.run("DELETE FROM login_failures WHERE expires <= ?", now)
    try database.run("DELETE FROM families WHERE expires <= ?", now)
    try database.run("DELETE FROM tokens WHERE expires <= ?", now + .seconds(-86_400))
    try database.run("DELETE FROM challenges WHERE expires <= ?", now)
    try database.run("DELETE FROM approvals WHERE expires <= ?", now)
    try database.run("DELETE FROM ceremonies WHERE expires <= ?", now)
    try database.run("DELETE FROM device_tokens WHERE expires <= ?", now)
    try database.run("DELETE FROM pushes WHERE expires <= ?", now)
    try database.run("DELETE FROM messages WHERE time <= ?", now + (.zero - PushCache.lifetime))
    // Kept a while longer, so that a request which began earlier still finds its nonce spent.
    try database.run("DELETE FROM spent_nonces WHERE expires <= ?", now + .seconds(-3600))
  }

  func add(_ account: Account) throws {
    try database.run(
      "INSERT INTO accounts (id, name, folded_name, password, currency, balance) VALUES (?, ?, ?, ?, ?, ?)",
      account.id, account.name, Account.folded(account.name), account.password.encoded,
      account.balance.currency.code, account.balance.minorUnits)
  }

  func account(id: String) throws -> Account? {
    try database.run("SELECT id, name, password, currency, balance, pin FROM accounts WHERE id = ?", id)
      .first.map(Account.init)
  }

  func account(named name: String) throws -> Account? {
    try database.run(
      "SELECT id, name, password, currency, balance, pin FROM accounts WHERE folded_name = ?",
      Account.folded(name)
    ).first.map(Account.init)
  }

  func accounts() throws -> [Account] {
    try database.run("SELECT id, name, password, currency, balance, pin FROM accounts ORDER BY folded_name")
      .map(Account.init)
  }

  func saveBalance(of account: Account) throws {
    try database.run("UPDATE accounts SET balance = ? WHERE id = ?", account.balance.minorUnits, account.id)
  }

  func savePIN(of account: Account) throws {
    try database.run("UPDATE accounts SET pin = ? WHERE id = ?", account.pin?.encoded, account.id)
  }

  func loginFailures(for name: TokenHash, at now: Moment) throws -> LoginFailures? {
    try database.run(
      "SELECT count, latest, expires FROM login_failures WHERE name_hash = ? AND expires > ?", name, now
    ).first.map { LoginFailures(count: try $0.value(0), latest: try $0.value(1), expires: try $0.value(2)) }
  }

  func save(_ failures: LoginFailures, for name: TokenHash) throws {
    try database.run(
      """
      INSERT INTO login_failures (name_hash, count, latest, expires) VALUES (?, ?, ?, ?)
      ON CONFLICT (name_hash) DO UPDATE
      SET count = excluded.count, latest = excluded.latest, expires = excluded.expires
      """, name, failures.count, failures.latest, failures.expires)
  }

  func removeLoginFailures(for name: TokenHash) throws {
    try database.run("DELETE FROM login_failures WHERE name_hash = ?", name)
  }

  func save(_ family: Family) throws {
    try database.run(
      """
      INSERT INTO families (id, account, last_used, expires, remembered, key, device)
      VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET last_used = excluded.last_used, expires = excluded.expires
      """, family.id, family.account, family.lastUsed, family.expires, Int64(family.isRemembered ? 1 : 0),
      family.key, family.device)
  }

  func remove(_ family: Family) throws { try database.run("DELETE FROM families WHERE id = ?", family.id) }

  func add(_ token: Token) throws {
    try database.run(
      "INSERT INTO tokens (hash, kind, family, parent, expires) VALUES (?, ?, ?, ?, ?)",
      token.hash, token.kind.rawValue, token.family, token.parent, token.expires)
  }

  func family(id: String, at now: Moment) throws -> Family? {
    try database.run(
      "SELECT account, last_used, expires, remembered, key, device FROM families WHERE id = ? AND expires > ?",
      id, now
    ).first.map { row in
      try Family(
        id: id, account: row.value(0), lastUsed: row.value(1), expires: row.value(2),
        isRemembered: row.value(3, as: Int64.self) != 0, key: row.value(4), device: row.value(5))
    }
  }

  func token(_ hash: TokenHash, kind: Token.Kind) throws -> Token? {
    try database.run(
      "SELECT family, parent, expires FROM tokens WHERE hash = ? AND kind = ?", hash, kind.rawValue
    )
    .first.map {
      try Token(hash: hash, kind: kind, family: $0.value(0), parent: $0.value(1), expires: $0.value(2))
    }
  }

  func login(withToken hash: TokenHash, at now: Moment) throws -> (Call.Login, expires: Moment)? {
    try database.run(
      """
      SELECT accounts.id, name, password, currency, balance, pin,
        family, last_used, families.expires, remembered, key, device, tokens.expires
      FROM tokens JOIN families ON families.id = family JOIN accounts ON accounts.id = account
      WHERE hash = ? AND kind = 'access' AND families.expires > ?
      """, hash, now
    ).first.map { row in
      let family = try Family(
        id: row.value(6), account: row.value(0), lastUsed: row.value(7), expires: row.value(8),
        isRemembered: row.value(9, as: Int64.self) != 0, key: row.value(10), device: row.value(11))
      return (Call.Login(account: try Account(row), family: family), try row.value(12))
    }
  }

  func removeFamilies(of account: Account, on device: String?, at now: Moment) throws -> Int {
    try database.run(
      "DELETE FROM families WHERE account = ?1 AND (device = ?2 OR ?2 IS NULL) AND expires > ?3 RETURNING 1",
      account.id, device, now
    ).count
  }
}

func damage(to part: String) -> ThumblatchError {
  ThumblatchError(.storageFailed, "The database holds a damaged \(part). Restore it from a backup.")
}

extension Row {
  func publicKey(_ index: Int) throws -> PublicKey {
    guard let key = PublicKey(stored: try value(index)) else { throw damage(to: "key") }
    return key
  }

  func keyword<Word: Keyword>(_ index: Int) throws -> Word {
    guard let word = Word(rawValue: try value(index)) else { throw damage(to: "record") }
    return word
  }

  func json<Value: Decodable>(_ index: Int) throws -> Value {
    guard let value: Value = try? JSON.decode(from: value(index)) else { throw damage(to: "record") }
    return value
  }

  func isNull(_ index: Int) -> Bool { (try? value(index, as: Int64?.self) == nil) ?? false }
}

extension Account {
  fileprivate init(_ row: Row) throws {
    try self.init(
      id: row.value(0), name: row.value(1), password: PasswordHash(encoded: row.value(2)),
      balance: Money(minorUnits: row.value(4), currency: Currency(row.value(3))),
      pin: row.value(5, as: String?.self).map(PasswordHash.init(encoded:)))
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
