import SQLite
import ThumblatchModel

/// Login sessions, their tokens, and recent failures to sign in. The table of sessions is called `families`.
struct LoginStore {
  let sql: any SQLConnection

  func failures(for name: TokenHash, at now: Moment) throws -> LoginFailures? {
    try sql.run(
      "SELECT count, latest, expires FROM login_failures WHERE name_hash = ? AND expires > ?", name, now
    ).first.map { LoginFailures(count: try $0.value(0), latest: try $0.value(1), expires: try $0.value(2)) }
  }

  func save(_ failures: LoginFailures, for name: TokenHash) throws {
    try sql.run(
      """
      INSERT INTO login_failures (name_hash, count, latest, expires) VALUES (?, ?, ?, ?)
      ON CONFLICT (name_hash) DO UPDATE
      SET count = excluded.count, latest = excluded.latest, expires = excluded.expires
      """, name, failures.count, failures.latest, failures.expires)
  }

  func removeFailures(for name: TokenHash) throws {
    try sql.run("DELETE FROM login_failures WHERE name_hash = ?", name)
  }

  func save(_ session: LoginSession) throws {
    try sql.run(
      """
      INSERT INTO families (id, account, last_used, expires, remembered, key, device, person, branch)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET last_used = excluded.last_used, expires = excluded.expires
      """, session.id, session.account, session.lastUsed, session.expires,
      Int64(session.isRemembered ? 1 : 0),
      session.key, session.device, session.person, session.branch)
  }

  /// Ends the session, and removes all its tokens.
  func remove(_ session: LoginSession) throws { try sql.run("DELETE FROM families WHERE id = ?", session.id) }

  func add(_ token: Token) throws {
    try sql.run(
      "INSERT INTO tokens (hash, kind, family, parent, expires) VALUES (?, ?, ?, ?, ?)",
      token.hash, token.kind.rawValue, token.session, token.parent, token.expires)
  }

  func session(id: String, at now: Moment) throws -> LoginSession? {
    try sql.run(
      """
      SELECT account, last_used, expires, remembered, key, device, person, branch
      FROM families WHERE id = ? AND expires > ?
      """, id, now
    ).first.map { row in
      try LoginSession(
        id: id, account: row.value(0), lastUsed: row.value(1), expires: row.value(2),
        isRemembered: row.value(3, as: Int64.self) != 0, key: row.value(4), device: row.value(5),
        person: row.value(6), branch: row.value(7))
    }
  }

  /// Also finds a token that expired within the last day.
  func token(_ hash: TokenHash, kind: Token.Kind) throws -> Token? {
    try sql.run(
      "SELECT family, parent, expires FROM tokens WHERE hash = ? AND kind = ?", hash, kind.rawValue
    )
    .first.map {
      try Token(hash: hash, kind: kind, session: $0.value(0), parent: $0.value(1), expires: $0.value(2))
    }
  }

  /// The login of an access token, and when the token expires. It also finds a token that has expired.
  func login(withToken hash: TokenHash, at now: Moment) throws -> (Login, expires: Moment)? {
    try sql.run(
      """
      SELECT accounts.id, name, password, currency, balance, pin,
        family, last_used, families.expires, remembered, key, device, tokens.expires, person, branch
      FROM tokens JOIN families ON families.id = family JOIN accounts ON accounts.id = account
      WHERE hash = ? AND kind = 'access' AND families.expires > ?
      """, hash, now
    ).first.map { row in
      let session = try LoginSession(
        id: row.value(6), account: row.value(0), lastUsed: row.value(7), expires: row.value(8),
        isRemembered: row.value(9, as: Int64.self) != 0, key: row.value(10), device: row.value(11),
        person: row.value(13), branch: row.value(14))
      return (Login(account: try Account(row), session: session), try row.value(12))
    }
  }

  /// Ends the account's logins, on one device or everywhere. Returns how many there were.
  func removeSessions(of account: Account, on device: String?, at now: Moment) throws -> Int {
    try sql.run(
      "DELETE FROM families WHERE account = ?1 AND (device = ?2 OR ?2 IS NULL) AND expires > ?3 RETURNING 1",
      account.id, device, now
    ).count
  }
}
