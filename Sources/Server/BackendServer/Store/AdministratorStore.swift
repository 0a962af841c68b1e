import BackendWire
import Cryptography
import SQLite
import ThumblatchModel

/// Administrators, their passkeys, their sessions on the web page, and the log of who did what.
struct AdministratorStore {
  let sql: any SQLConnection

  func save(_ administrator: Administrator) throws {
    try sql.run(
      """
      INSERT INTO administrators (id, name, folded_name, password, added, passkey, all_sites)
      VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET password = excluded.password, passkey = excluded.passkey,
        all_sites = excluded.all_sites
      """, administrator.id, administrator.name, Account.folded(administrator.name),
      administrator.password.encoded, administrator.added, administrator.passkeyRule.rawValue,
      Int64(administrator.sites == nil ? 1 : 0))
    try sql.run("DELETE FROM admin_sites WHERE administrator = ?", administrator.id)
    for site in administrator.sites ?? [] {
      try sql.run("INSERT INTO admin_sites (administrator, site) VALUES (?, ?)", administrator.id, site)
    }
  }

  /// Also ends their sessions.
  func remove(_ administrator: Administrator) throws {
    try sql.run("DELETE FROM administrators WHERE id = ?", administrator.id)
  }

  func isEmpty() throws -> Bool { try sql.run("SELECT 1 FROM administrators LIMIT 1").isEmpty }

  /// In the order of their names.
  func all() throws -> [Administrator] {
    try sql.run("SELECT id FROM administrators ORDER BY folded_name").compactMap { try find(id: $0.value(0)) }
  }

  func find(named name: String) throws -> Administrator? {
    try sql.run("SELECT id FROM administrators WHERE folded_name = ?", Account.folded(name)).first.flatMap {
      try find(id: $0.value(0))
    }
  }

  func find(id: String) throws -> Administrator? {
    try sql.run("SELECT name, password, added, passkey, all_sites FROM administrators WHERE id = ?", id).first
      .map {
        try Administrator(
          id: id, name: $0.value(0), password: PasswordHash(encoded: $0.value(1)), added: $0.value(2),
          passkeyRule: $0.keyword(3), passkeys: passkeys(of: id),
          sites: $0.value(4, as: Int64.self) == 1 ? nil : sites(of: id))
      }
  }

  private func sites(of administrator: String) throws -> Set<String> {
    Set(
      try sql.run("SELECT site FROM admin_sites WHERE administrator = ?", administrator).map {
        try $0.value(0)
      })
  }

  /// Oldest first.
  private func passkeys(of administrator: String) throws -> [Passkey] {
    try sql.run(
      """
      SELECT id, public_key, counter, backup_eligible, name, origin, added, used FROM admin_passkeys
      WHERE administrator = ? ORDER BY added, id
      """, administrator
    ).map {
      let credential = try CredentialRecord(
        id: $0.value(0), publicKey: $0.publicKey(1), counter: UInt32(clamping: $0.value(2, as: Int64.self)),
        isBackupEligible: $0.value(3, as: Int64.self) != 0)
      return try Passkey(
        credential: credential, name: $0.value(4), origin: $0.value(5), added: $0.value(6), used: $0.value(7))
    }
  }

  /// Returns false if any administrator has a passkey with its id already.
  func add(_ passkey: Passkey, of administrator: Administrator) throws -> Bool {
    let credential: CredentialRecord = passkey.credential
    return try !sql.run(
      """
      INSERT INTO admin_passkeys (id, administrator, name, origin, public_key, counter, backup_eligible, added)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
      """, credential.id, administrator.id, passkey.name, passkey.origin, credential.publicKey.x963,
      Int64(credential.counter), Int64(credential.isBackupEligible ? 1 : 0), passkey.added
    ).isEmpty
  }

  func markUsed(_ passkey: Passkey, counter: UInt32, at now: Moment) throws {
    try sql.run(
      "UPDATE admin_passkeys SET counter = ?, used = ? WHERE id = ?", Int64(counter), now,
      passkey.credential.id)
  }

  func remove(_ passkey: Passkey) throws {
    try sql.run("DELETE FROM admin_passkeys WHERE id = ?", passkey.credential.id)
  }

  func save(_ session: AdminSession) throws {
    try sql.run(
      "INSERT INTO admin_sessions (hash, administrator, opened, used) VALUES (?, ?, ?, ?)", session.hash,
      session.administrator, session.opened, session.used)
  }

  /// Also finds a session that has timed out.
  func session(_ hash: TokenHash) throws -> AdminSession? {
    try sql.run("SELECT administrator, opened, used FROM admin_sessions WHERE hash = ?", hash).first.map {
      try AdminSession(hash: hash, administrator: $0.value(0), opened: $0.value(1), used: $0.value(2))
    }
  }

  func markUsed(_ session: AdminSession, at now: Moment) throws {
    try sql.run("UPDATE admin_sessions SET used = ? WHERE hash = ?", now, session.hash)
  }

  func remove(_ session: AdminSession) throws {
    try sql.run("DELETE FROM admin_sessions WHERE hash = ?", session.hash)
  }

  func removeSessions(of administrator: Administrator, except kept: AdminSession? = nil) throws {
    try sql.run(
      "DELETE FROM admin_sessions WHERE administrator = ? AND hash <> ?", administrator.id,
      kept?.hash.bytes ?? [])
  }

  func removeSessions(openedBefore time: Moment) throws {
    try sql.run("DELETE FROM admin_sessions WHERE opened < ?", time)
  }

  /// An action that was recorded before is not recorded again.
  func record(_ action: AdminAction) throws {
    try sql.run(
      """
      INSERT INTO admin_actions (id, time, actor, via, action, subject, details, site)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING
      """, action.id, action.time, action.actor, action.via.rawValue, action.action, action.subject,
      action.details, action.site)
  }

  /// Records a failed sign-in, or counts one more in the entry that has its id.
  func countAttempt(_ action: AdminAction) throws {
    try sql.run(
      """
      INSERT INTO admin_actions (id, time, actor, via, action, subject, details, attempts)
      VALUES (?, ?, ?, ?, ?, ?, ?, 1)
      ON CONFLICT (id) DO UPDATE SET attempts = admin_actions.attempts + 1, details = excluded.details
      """, action.id, action.time, action.actor, action.via.rawValue, action.action, action.subject,
      action.details)
  }

  func uncountAttempt(_ id: String) throws {
    try sql.run("UPDATE admin_actions SET attempts = attempts - 1 WHERE id = ?", id)
    try sql.run("DELETE FROM admin_actions WHERE id = ? AND attempts = 0", id)
  }
}
