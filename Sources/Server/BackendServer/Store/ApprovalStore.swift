import BackendWire
import SQLite
import ThumblatchModel

/// Devices' approvals of actions, and the keys that sign them.
struct ApprovalStore {
  let sql: any SQLConnection

  func key(of device: String) throws -> TokenKey? {
    try sql.run("SELECT public_key FROM token_keys WHERE device = ?", device).first
      .map { try TokenKey(device: device, publicKey: $0.publicKey(0)) }
  }

  func save(_ key: TokenKey) throws {
    try sql.run(
      """
      INSERT INTO token_keys (device, public_key) VALUES (?, ?)
      ON CONFLICT (device) DO UPDATE SET public_key = excluded.public_key
      """, key.device, key.publicKey.x963)
  }

  /// Those of the devices that are not revoked.
  func publishedKeys(of device: String?) throws -> [TokenKey] {
    try sql.run(
      """
      SELECT device, token_keys.public_key FROM token_keys JOIN devices ON id = device
      WHERE revoked IS NULL AND (device = ?1 OR ?1 IS NULL) ORDER BY device
      """, device
    ).map { try TokenKey(device: $0.value(0), publicKey: $0.publicKey(1)) }
  }

  /// The last token that has come from the calling branch of this device. Branches count apart, since a clone or a disk
  /// that was put back has other approvals under the same counters.
  func mark(of device: DeviceRecord) throws -> (counter: Int64, hash: String)? {
    try sql.run(
      "SELECT counter, hash FROM approval_marks WHERE device = ? AND branch = ?", device.id,
      device.caller?.number ?? 0
    ).first.map { try ($0.value(0), $0.value(1)) }
  }

  func setMark(counter: Int64, hash: String, of device: DeviceRecord) throws {
    try sql.run(
      """
      INSERT INTO approval_marks (device, branch, counter, hash) VALUES (?, ?, ?, ?)
      ON CONFLICT (device, branch) DO UPDATE SET counter = excluded.counter, hash = excluded.hash
      """, device.id, device.caller?.number ?? 0, counter, hash)
  }

  /// False if it was there already.
  func add(
    _ token: ApprovalToken, counter: Int64, by key: TokenKey, from device: DeviceRecord, at now: Moment
  )
    throws -> Bool
  {
    try !sql.run(
      """
      INSERT INTO action_approvals (hash, device, counter, token, public_key, received, from_clone, after_revocation)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
      """, token.hash, device.id, counter, token.text, key.publicKey.x963, now,
      Int64(device.callerIsClone ? 1 : 0), Int64(device.revoked == nil ? 0 : 1)
    ).isEmpty
  }

  func entry(hash: String) throws -> ApprovalEntry? {
    try sql.run(
      """
      SELECT devices.id, devices.name, sites.name, received, token, action_approvals.public_key, from_clone,
        after_revocation
      FROM action_approvals JOIN devices ON devices.id = action_approvals.device
        LEFT JOIN joined_devices ON joined_devices.device = devices.id LEFT JOIN sites ON sites.id = site
      WHERE hash = ?
      """, hash
    ).first.map { row in
      let (device, token): (String, ApprovalToken) = (
        try row.value(0), try ApprovalToken(stored: row.value(4))
      )
      return try ApprovalEntry(
        hash: hash, device: device, deviceName: row.value(1), site: row.value(2), time: row.value(3),
        claims: token.claims, token: token.text, key: TokenKey(device: device, publicKey: row.publicKey(5)),
        fromClone: row.value(6, as: Int64.self) == 1, afterRevocation: row.value(7, as: Int64.self) == 1)
    }
  }

  /// The hashes of the last approvals to arrive, oldest first.
  func newest(_ count: Int, of device: String?) throws -> [String] {
    try sql.run(
      """
      SELECT hash FROM action_approvals WHERE device = ?1 OR ?1 IS NULL
      ORDER BY received DESC, counter DESC LIMIT ?2
      """, device, Int64(count)
    ).reversed().map { try $0.value(0) }
  }
}
