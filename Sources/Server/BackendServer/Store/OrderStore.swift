import BackendWire
import SQLite
import ThumblatchModel

/// What the administrator has told devices to do.
struct OrderStore {
  let sql: any SQLConnection

  func add(_ record: OrderRecord) throws {
    let order: DeviceAPI.Order = record.order
    try sql.run(
      "INSERT INTO orders (id, type, account, public_key, issued, device, state) VALUES (?, ?, ?, ?, ?, ?, ?)",
      order.id, order.type, order.account, order.publicKey?.x963, record.issued, record.device,
      record.state.rawValue)
  }

  /// Oldest first.
  func all(of device: DeviceRecord?) throws -> [OrderRecord] {
    try sql.run(
      """
      SELECT id, type, account, public_key, issued, device, state, acknowledged
      FROM orders WHERE device = ?1 OR ?1 IS NULL ORDER BY sequence
      """, device?.id
    ).map(OrderRecord.init)
  }

  func pending(of device: DeviceRecord, limit: Int) throws -> [OrderRecord] {
    try sql.run(
      """
      SELECT id, type, account, public_key, issued, device, state, acknowledged
      FROM orders WHERE device = ? AND state = 'pending' ORDER BY sequence LIMIT ?
      """, device.id, Int64(limit)
    ).map(OrderRecord.init)
  }

  /// The order that revoked the device, whether or not it was acknowledged.
  func revocation(of device: DeviceRecord) throws -> OrderRecord? {
    try sql.run(
      """
      SELECT id, type, account, public_key, issued, device, state, acknowledged
      FROM orders WHERE device = ? AND type = 'revoke_device'
      """, device.id
    ).first.map(OrderRecord.init)
  }

  /// Marks the pending orders up to and including `id` as done, and returns their ids. Nil if the device has no such order.
  func acknowledge(of device: DeviceRecord, through id: String, at now: Moment) throws -> [String]? {
    guard
      let last = try sql.run("SELECT sequence FROM orders WHERE id = ? AND device = ?", id, device.id)
        .first
    else { return nil }
    return try sql.run(
      """
      UPDATE orders SET state = 'done', acknowledged = ?
      WHERE device = ? AND state = 'pending' AND sequence <= ? RETURNING id
      """, now, device.id, last.value(0, as: Int64.self)
    ).map { try $0.value(0) }
  }

  func markUnsupported(order id: String) throws {
    try sql.run("UPDATE orders SET state = 'unsupported' WHERE id = ?", id)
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
