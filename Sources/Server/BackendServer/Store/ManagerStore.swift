import Cryptography
import SQLite
import ThumblatchModel

/// The managers' keys that devices have registered for co-signing.
struct ManagerStore {
  let sql: any SQLConnection

  func add(_ manager: ManagerRecord) throws {
    try sql.run(
      "INSERT INTO manager_keys (device, public_key, name, registered) VALUES (?, ?, ?, ?)", manager.device,
      manager.publicKey.x963, manager.name, manager.registered)
  }

  func contains(named name: String, key: PublicKey, on device: String) throws -> Bool {
    try !sql.run(
      "SELECT 1 FROM manager_keys WHERE device = ? AND public_key = ? AND name = ?", device, key.x963, name
    ).isEmpty
  }

  func count(on device: String, since start: Moment) throws -> Int64 {
    try sql.run("SELECT count(*) FROM manager_keys WHERE device = ? AND registered > ?", device, start)
      .first?.value(0) ?? 0
  }

  /// Oldest first.
  func all(on device: String?) throws -> [ManagerRecord] {
    try sql.run(
      """
      SELECT device, name, public_key, registered FROM manager_keys WHERE device = ?1 OR ?1 IS NULL
      ORDER BY registered, device, name
      """, device
    ).map {
      try ManagerRecord(
        device: $0.value(0), name: $0.value(1), publicKey: $0.publicKey(2), registered: $0.value(3))
    }
  }
}
