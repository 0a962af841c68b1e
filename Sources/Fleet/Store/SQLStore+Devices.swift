import BackendWire
import SQLite
import ThumblatchModel

/// `DeviceStore`.
extension SQLStore {
  func secret(_ name: String, or fresh: Secret) throws -> Secret {
    if let row = try database.run("SELECT value FROM secrets WHERE name = ?", name).first {
      return Secret(try row.value(0))
    }
    try database.run("INSERT INTO secrets (name, value) VALUES (?, ?)", name, fresh.bytes)
    return fresh
  }

  func spendNonce(_ nonce: Bytes, expires: Moment) throws -> Bool {
    try !database.run(
      "INSERT INTO spent_nonces (nonce, expires) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1", nonce,
      expires
    ).isEmpty
  }

  func save(_ device: DeviceRecord) throws -> Bool {
    let updated: [Row] = try database.run(
      "UPDATE devices SET name = ?, push_address = ?, last_seen = ?, revoked = ? WHERE id = ? RETURNING 1",
      device.name, device.pushAddress, device.lastSeen, device.revoked, device.id)
    guard updated.isEmpty else { return true }
    return try !database.run(
      """
      INSERT INTO devices (id, public_key, name, push_address, registered, last_seen, revoked)
      VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
      """, device.id, device.publicKey.x963, device.name, device.pushAddress, device.registered,
      device.lastSeen, device.revoked
    ).isEmpty
  }

  func device(id: String) throws -> DeviceRecord? {
    try database.run(
      "SELECT public_key, name, push_address, registered, last_seen, revoked FROM devices WHERE id = ?", id
    ).first.map { row in
      try DeviceRecord(
        id: id, publicKey: row.publicKey(0), name: row.value(1), pushAddress: row.value(2),
        registered: row.value(3),
        lastSeen: row.value(4), revoked: row.value(5))
    }
  }

  func devices() throws -> [DeviceRecord] {
    try devices(in: database.run("SELECT id FROM devices ORDER BY registered, id"))
  }

  func devices(of account: Account, at now: Moment) throws -> [DeviceRecord] {
    try devices(
      in: database.run(
        """
        SELECT id FROM devices WHERE revoked IS NULL AND id IN (
          SELECT device FROM families WHERE account = ?1 AND expires > ?2
          UNION SELECT device FROM keys WHERE account = ?1 AND revoked IS NULL)
        ORDER BY registered, id
        """, account.id, now))
  }

  func tie(_ family: Family, to device: DeviceRecord) throws {
    try database.run(
      "UPDATE enrollments SET device = ? WHERE family = ? AND device IS NULL", device.id, family.id)
    try database.run(
      "UPDATE payments SET device = ? WHERE family = ? AND device IS NULL", device.id, family.id)
    let keys: [Row] = try database.run(
      "UPDATE challenge_keys SET device = ? WHERE (family = ? OR id = ?) AND device IS NULL RETURNING id",
      device.id, family.id, family.key)
    for key in keys {
      try database.run(
        "UPDATE families SET device = ? WHERE key = ?", device.id, key.value(0, as: String.self))
      try database.run(
        """
        UPDATE payments SET device = ? WHERE device IS NULL AND family IN (SELECT id FROM families WHERE key = ?)
        """, device.id, key.value(0, as: String.self))
    }
    try database.run("UPDATE families SET device = ? WHERE id = ?", device.id, family.id)
  }

  func revokeAll(on device: DeviceRecord, at now: Moment) throws {
    for key in try database.run("SELECT id FROM keys WHERE device = ? AND revoked IS NULL", device.id) {
      try revokeKey(id: key.value(0), at: now)
    }
    try database.run("DELETE FROM families WHERE device = ?", device.id)
  }

  func addDeviceToken(_ hash: TokenHash, of device: DeviceRecord, expires: Moment) throws {
    try database.run(
      "INSERT INTO device_tokens (hash, device, expires) VALUES (?, ?, ?)", hash, device.id, expires)
  }

  func device(withToken hash: TokenHash, at now: Moment) throws -> DeviceRecord? {
    try devices(
      in: database.run("SELECT device FROM device_tokens WHERE hash = ? AND expires > ?", hash, now)
    ).first
  }

  func add(_ record: OrderRecord) throws {
    let order: DeviceAPI.Order = record.order
    try database.run(
      "INSERT INTO orders (id, type, account, public_key, issued, device, state) VALUES (?, ?, ?, ?, ?, ?, ?)",
      order.id, order.type, order.account, order.publicKey?.x963, record.issued, record.device,
      record.state.rawValue)
  }

  func orders(of device: DeviceRecord?) throws -> [OrderRecord] {
    try database.run(
      """
      SELECT id, type, account, public_key, issued, device, state, acknowledged
      FROM orders WHERE device = ?1 OR ?1 IS NULL ORDER BY sequence
      """, device?.id
    ).map(OrderRecord.init)
  }

  func pendingOrders(of device: DeviceRecord, limit: Int) throws -> [OrderRecord] {
    try database.run(
      """
      SELECT id, type, account, public_key, issued, device, state, acknowledged
      FROM orders WHERE device = ? AND state = 'pending' ORDER BY sequence LIMIT ?
      """, device.id, Int64(limit)
    ).map(OrderRecord.init)
  }

  func acknowledgeOrders(of device: DeviceRecord, through id: String, at now: Moment) throws -> [String]? {
    guard
      let last = try database.run("SELECT sequence FROM orders WHERE id = ? AND device = ?", id, device.id)
        .first
    else { return nil }
    return try database.run(
      """
      UPDATE orders SET state = 'done', acknowledged = ?
      WHERE device = ? AND state = 'pending' AND sequence <= ? RETURNING id
      """, now, device.id, last.value(0, as: Int64.self)
    ).map { try $0.value(0) }
  }

  func markUnsupported(order id: String) throws {
    try database.run("UPDATE orders SET state = 'unsupported' WHERE id = ?", id)
  }

  private func devices(in ids: [Row]) throws -> [DeviceRecord] {
    try ids.compactMap { try device(id: $0.value(0)) }
  }
}

extension OrderRecord {
  fileprivate init(_ row: Row) throws {
    let issued: Moment = try row.value(4)
    let order = try DeviceAPI.Order(
      id: row.value(0), type: row.value(1), account: row.value(2),
      publicKey: row.isNull(3) ? nil : row.publicKey(3),
      issuedAt: issued.timestamp)
    try self.init(
      order: order, device: row.value(5), issued: issued, state: row.keyword(6), acknowledged: row.value(7))
  }
}
