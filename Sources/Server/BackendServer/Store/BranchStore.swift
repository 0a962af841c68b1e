import SQLite
import ThumblatchModel

/// The branches of each device's line of runs.
struct BranchStore {
  let sql: any SQLConnection

  /// Oldest first.
  func all(of device: String) throws -> [DeviceBranch] {
    try sql.run(
      """
      SELECT number, run, previous_run, began, changed, seen, is_clone, mark
      FROM device_branches WHERE device = ? ORDER BY number
      """, device
    ).map(DeviceBranch.init)
  }

  func find(_ number: Int64, of device: String) throws -> DeviceBranch? {
    try sql.run(
      """
      SELECT number, run, previous_run, began, changed, seen, is_clone, mark
      FROM device_branches WHERE device = ? AND number = ?
      """, device, number
    ).first.map(DeviceBranch.init)
  }

  func save(_ branch: DeviceBranch, of device: String) throws {
    try sql.run(
      """
      INSERT INTO device_branches (device, number, run, previous_run, began, changed, seen, is_clone, mark)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (device, number) DO UPDATE SET run = excluded.run, previous_run = excluded.previous_run,
        changed = excluded.changed, seen = excluded.seen, is_clone = excluded.is_clone, mark = excluded.mark
      """, device, branch.number, branch.run, branch.previousRun, branch.began, branch.changed, branch.seen,
      Int64(branch.isClone ? 1 : 0), branch.mark)
  }

  /// Writes only what differs.
  func replace(_ old: [DeviceBranch], with new: [DeviceBranch], of device: String) throws {
    for branch in new where !old.contains(branch) { try save(branch, of: device) }
    for number in Set(old.map(\.number)).subtracting(new.map(\.number)) {
      try sql.run("DELETE FROM device_branches WHERE device = ? AND number = ?", device, number)
      try sql.run("DELETE FROM approval_marks WHERE device = ? AND branch = ?", device, number)
    }
  }
}

extension DeviceBranch {
  fileprivate init(_ row: Row) throws {
    try self.init(
      number: row.value(0), run: row.value(1), previousRun: row.value(2), began: row.value(3),
      changed: row.value(4), seen: row.value(5), isClone: row.value(6, as: Int64.self) != 0,
      mark: row.value(7))
  }
}
