import SQLite
import ThumblatchModel

/// The one-time codes with which devices join the fleet.
struct JoinCodeStore {
  let sql: any SQLConnection

  func add(_ code: JoinCodeRecord, hash: TokenHash) throws {
    try sql.run(
      "INSERT INTO join_codes (id, hash, name, created, expires) VALUES (?, ?, ?, ?, ?)", code.id, hash,
      code.name, code.created, code.expires)
  }

  /// Saves that the code was cancelled or spent.
  func save(_ code: JoinCodeRecord) throws {
    try sql.run(
      "UPDATE join_codes SET cancelled = ?, device = ?, spent = ? WHERE id = ?", code.cancelled, code.device,
      code.spent, code.id)
  }

  /// Also finds a code that has expired.
  func find(_ hash: TokenHash) throws -> JoinCodeRecord? {
    try sql.run(
      "SELECT id, name, created, expires, cancelled, device, spent FROM join_codes WHERE hash = ?", hash
    ).first.map(JoinCodeRecord.init)
  }

  /// The ids of the codes that the device has spent, in a fixed order.
  func spent(by device: String) throws -> [String] {
    try sql.run("SELECT id FROM join_codes WHERE device = ? ORDER BY id", device).map { try $0.value(0) }
  }

  func markSpent(id: String, by device: String, at time: Moment) throws {
    try sql.run(
      "UPDATE join_codes SET device = ?, spent = ? WHERE id = ? AND spent IS NULL", device, time, id)
  }

  /// Oldest first.
  func all() throws -> [JoinCodeRecord] {
    try sql.run(
      "SELECT id, name, created, expires, cancelled, device, spent FROM join_codes ORDER BY created, id"
    ).map(JoinCodeRecord.init)
  }
}

extension JoinCodeRecord {
  fileprivate init(_ row: Row) throws {
    try self.init(
      id: row.value(0), name: row.value(1), created: row.value(2), expires: row.value(3),
      cancelled: row.value(4), device: row.value(5), spent: row.value(6))
  }
}
