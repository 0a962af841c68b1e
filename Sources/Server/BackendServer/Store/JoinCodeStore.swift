import SQLite
import ThumblatchModel

/// The codes with which devices join the fleet.
struct JoinCodeStore {
  let sql: any SQLConnection

  func add(_ code: JoinCodeRecord, hash: TokenHash) throws {
    try sql.run(
      "INSERT INTO join_codes (id, hash, name, site, admits, created, expires) VALUES (?, ?, ?, ?, ?, ?, ?)",
      code.id, hash, code.name, code.site, Int64(code.admits), code.created, code.expires)
  }

  func saveCancellation(of code: JoinCodeRecord) throws {
    try sql.run("UPDATE join_codes SET cancelled = ? WHERE id = ?", code.cancelled, code.id)
  }

  /// Also finds a code that has expired.
  func find(_ hash: TokenHash) throws -> JoinCodeRecord? {
    try sql.run(
      "SELECT id, name, site, admits, created, expires, cancelled FROM join_codes WHERE hash = ?", hash
    )
    .first.map(record)
  }

  /// The ids of the codes that the device has used, in a fixed order.
  func spent(by device: String) throws -> [String] {
    try sql.run("SELECT code FROM join_code_uses WHERE device = ? ORDER BY code", device).map {
      try $0.value(0)
    }
  }

  /// Does nothing if there is no such code, or if the device has used it before.
  func markSpent(id: String, by device: String, at time: Moment) throws {
    guard try !sql.run("SELECT 1 FROM join_codes WHERE id = ?", id).isEmpty else { return }
    try sql.run(
      "INSERT INTO join_code_uses (code, device, spent) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", id, device,
      time)
  }

  /// Oldest first.
  func all() throws -> [JoinCodeRecord] {
    try sql.run(
      "SELECT id, name, site, admits, created, expires, cancelled FROM join_codes ORDER BY created, id"
    )
    .map(record)
  }

  private func record(_ row: Row) throws -> JoinCodeRecord {
    let id: String = try row.value(0)
    let uses: [Row] = try sql.run(
      "SELECT device FROM join_code_uses WHERE code = ? ORDER BY spent, device", id)
    return try JoinCodeRecord(
      id: id, name: row.value(1), site: row.value(2), admits: Int(clamping: row.value(3, as: Int64.self)),
      created: row.value(4), expires: row.value(5), cancelled: row.value(6),
      devices: uses.map { try $0.value(0) })
  }
}
