import SQLite
import ThumblatchModel

/// What the backend notes about records that a restore may have taken from it.
struct RestoreStore {
  enum Kind: String {
    case account, device, key
  }

  let sql: any SQLConnection

  /// Notes that the database has turned out to lack something about this account or device.
  func noteSign(for kind: Kind, _ id: String, at now: Moment) throws {
    try sql.run(
      """
      INSERT INTO restore_signs (kind, id, seen) VALUES (?, ?, ?)
      ON CONFLICT (kind, id) DO UPDATE SET seen = excluded.seen
      """, kind.rawValue, id, now)
  }

  func hasSign(for kind: Kind, _ id: String, since start: Moment) throws -> Bool {
    try !sql.run(
      "SELECT 1 FROM restore_signs WHERE kind = ? AND id = ? AND seen > ?", kind.rawValue, id, start
    ).isEmpty
  }

  /// Revokes a device or key that the database does not have. A repeat keeps the first time.
  func revokeInAdvance(_ kind: Kind, _ id: String, at now: Moment) throws {
    try sql.run(
      "INSERT INTO advance_revocations (kind, id, revoked) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
      kind.rawValue, id, now)
  }

  func advanceRevocation(of kind: Kind, _ id: String) throws -> Moment? {
    try sql.run("SELECT revoked FROM advance_revocations WHERE kind = ? AND id = ?", kind.rawValue, id)
      .first?.value(0, as: Moment.self)
  }
}
