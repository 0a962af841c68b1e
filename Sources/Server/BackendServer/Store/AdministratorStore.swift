import Cryptography
import SQLite
import ThumblatchModel

/// Administrators, their sessions on the web page, and the log of who did what.
struct AdministratorStore {
  let sql: any SQLConnection

  func save(_ administrator: Administrator) throws {
    try sql.run(
      """
      INSERT INTO administrators (id, name, folded_name, password, added) VALUES (?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET password = excluded.password
      """, administrator.id, administrator.name, Account.folded(administrator.name),
      administrator.password.encoded, administrator.added)
  }

  /// Also ends their sessions.
  func remove(_ administrator: Administrator) throws {
    try sql.run("DELETE FROM administrators WHERE id = ?", administrator.id)
  }

  /// In the order of their names.
  func all() throws -> [Administrator] {
    try sql.run("SELECT id, name, password, added FROM administrators ORDER BY folded_name").map {
      try Administrator(
        id: $0.value(0), name: $0.value(1), password: PasswordHash(encoded: $0.value(2)), added: $0.value(3))
    }
  }

  func find(named name: String) throws -> Administrator? {
    try all().first { Account.folded($0.name) == Account.folded(name) }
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

  func removeSessions(of administrator: Administrator) throws {
    try sql.run("DELETE FROM admin_sessions WHERE administrator = ?", administrator.id)
  }

  func removeSessions(openedBefore time: Moment) throws {
    try sql.run("DELETE FROM admin_sessions WHERE opened < ?", time)
  }

  /// An action that was recorded before is not recorded again.
  func record(_ action: AdminAction) throws {
    try sql.run(
      """
      INSERT INTO admin_actions (id, time, actor, via, action, subject, details) VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO NOTHING
      """, action.id, action.time, action.actor, action.via.rawValue, action.action, action.subject,
      action.details)
  }
}
