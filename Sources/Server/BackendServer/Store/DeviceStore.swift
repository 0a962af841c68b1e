import SQLite
import ThumblatchModel

/// Devices, their tokens, and whether they have joined the fleet.
struct DeviceStore {
  let sql: any SQLConnection

  /// Adds or updates a device. Returns false if it is new and another device has its key.
  func save(_ device: DeviceRecord) throws -> Bool {
    let updated: [Row] = try sql.run(
      "UPDATE devices SET name = ?, push_address = ?, last_seen = ?, revoked = ? WHERE id = ? RETURNING 1",
      device.name, device.pushAddress, device.lastSeen, device.revoked, device.id)
    guard updated.isEmpty else { return true }
    return try !sql.run(
      """
      INSERT INTO devices (id, public_key, name, push_address, registered, last_seen, revoked)
      VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
      """, device.id, device.publicKey.x963, device.name, device.pushAddress, device.registered,
      device.lastSeen, device.revoked
    ).isEmpty
  }

  func find(id: String) throws -> DeviceRecord? {
    try sql.run(
      "SELECT public_key, name, push_address, registered, last_seen, revoked FROM devices WHERE id = ?", id
    ).first.map { row in
      try DeviceRecord(
        id: id, publicKey: row.publicKey(0), name: row.value(1), pushAddress: row.value(2),
        registered: row.value(3),
        lastSeen: row.value(4), revoked: row.value(5))
    }
  }

  /// Oldest first.
  func all() throws -> [DeviceRecord] {
    try devices(in: sql.run("SELECT id FROM devices ORDER BY registered, id"))
  }

  /// The devices that are not revoked, and have a login or a working key of the account.
  func all(of account: Account, at now: Moment) throws -> [DeviceRecord] {
    try devices(
      in: sql.run(
        """
        SELECT id FROM devices WHERE revoked IS NULL AND id IN (
          SELECT device FROM families WHERE account = ?1 AND expires > ?2
          UNION SELECT device FROM keys WHERE account = ?1 AND revoked IS NULL)
        ORDER BY registered, id
        """, account.id, now))
  }

  /// Records that the login is on the device, and so are its keys, its payments and the logins that those keys opened.
  func assign(_ session: LoginSession, to device: DeviceRecord) throws {
    try sql.run(
      "UPDATE enrollments SET device = ? WHERE family = ? AND device IS NULL", device.id, session.id)
    try sql.run(
      "UPDATE payments SET device = ? WHERE family = ? AND device IS NULL", device.id, session.id)
    let keys: [Row] = try sql.run(
      "UPDATE challenge_keys SET device = ? WHERE (family = ? OR id = ?) AND device IS NULL RETURNING id",
      device.id, session.id, session.key)
    for key in keys {
      try sql.run(
        "UPDATE families SET device = ? WHERE key = ?", device.id, key.value(0, as: String.self))
      try sql.run(
        """
        UPDATE payments SET device = ? WHERE device IS NULL AND family IN (SELECT id FROM families WHERE key = ?)
        """, device.id, key.value(0, as: String.self))
    }
    try sql.run("UPDATE families SET device = ? WHERE id = ?", device.id, session.id)
  }

  /// Ends every login and revokes every key that is on the device.
  func revokeAll(on device: DeviceRecord, at now: Moment) throws {
    for key in try sql.run("SELECT id FROM keys WHERE device = ? AND revoked IS NULL", device.id) {
      try KeyStore(sql: sql).revoke(id: key.value(0), at: now)
    }
    try sql.run("DELETE FROM families WHERE device = ?", device.id)
  }

  func addToken(_ hash: TokenHash, of device: DeviceRecord, branch: Int64?, expires: Moment) throws {
    try sql.run(
      "INSERT INTO device_tokens (hash, device, branch, expires) VALUES (?, ?, ?, ?)", hash, device.id,
      branch,
      expires)
  }

  func removeTokens(of device: DeviceRecord) throws {
    try sql.run("DELETE FROM device_tokens WHERE device = ?", device.id)
  }

  func find(withToken hash: TokenHash, at now: Moment) throws -> DeviceRecord? {
    guard
      let row = try sql.run(
        "SELECT device, branch FROM device_tokens WHERE hash = ? AND expires > ?", hash, now
      )
      .first, var device = try find(id: row.value(0))
    else { return nil }
    if let branch = try row.value(1, as: Int64?.self) {
      device.caller = try BranchStore(sql: sql).find(branch, of: device.id)
    }
    return device
  }

  /// A device that joins again keeps its site, and the time when it first joined.
  func markJoined(_ device: DeviceRecord, to site: SiteRecord, at now: Moment) throws {
    try sql.run(
      "INSERT INTO joined_devices (device, site, joined) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", device.id,
      site.id, now)
  }

  /// When the device joined the fleet. Nil if it has not.
  func joined(device id: String) throws -> Moment? {
    try sql.run("SELECT joined FROM joined_devices WHERE device = ?", id).first?.value(
      0, as: Moment.self)
  }

  /// The push addresses of the site's devices that are not revoked.
  func pushAddresses(at site: SiteRecord) throws -> [String?] {
    try sql.run(
      "SELECT push_address FROM devices JOIN joined_devices ON device = id WHERE site = ? AND revoked IS NULL",
      site.id
    ).map { try $0.value(0, as: String?.self) }
  }

  private func devices(in ids: [Row]) throws -> [DeviceRecord] {
    try ids.compactMap { try find(id: $0.value(0)) }
  }
}
