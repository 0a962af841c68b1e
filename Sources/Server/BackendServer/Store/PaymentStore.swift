import SQLite
import ThumblatchModel

/// Payments and refunds, and the idempotency keys that devices have voided.
struct PaymentStore {
  let sql: any SQLConnection

  func add(_ payment: PaymentRecord, as sale: Sale, session: String, device: String?) throws {
    let proof: Proof? = payment.proof
    try sql.run(
      """
      INSERT INTO payments (id, account, key, status, refusal, amount, balance_after, credential, client_data,
        authenticator_data, signature, created, members, family, device, sold, action, reference)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      """, payment.id, payment.account.id, payment.key, payment.status.rawValue, payment.refusal,
      payment.amount.minorUnits, payment.account.balance.minorUnits, proof?.credentialID, proof?.clientData,
      proof?.authenticatorData, proof?.signature, payment.created, JSON.encode(payment.members), session,
      device, sale.time, payment.action, sale.reference)
  }

  func find(of account: Account, key: String) throws -> PaymentRecord? {
    try sql.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature,
        payments.id, amount, balance_after, refusal, created, key, members
      FROM payments LEFT JOIN enrollments USING (credential) WHERE payments.account = ? AND key = ?
      """, account.id, key
    ).first.map { try PaymentRecord($0, of: account) }
  }

  func find(id: String) throws -> PaymentRecord? {
    guard let row = try sql.run("SELECT account, key FROM payments WHERE id = ?", id).first,
      let account = try AccountStore(sql: sql).find(id: row.value(0))
    else { return nil }
    return try find(of: account, key: row.value(1))
  }

  /// For a device's random key, which no two accounts share.
  func findInAnyAccount(key: String) throws -> PaymentRecord? {
    try sql.run("SELECT id FROM payments WHERE key = ?", key).first.flatMap { try find(id: $0.value(0)) }
  }

  /// Newest first.
  func all(of account: Account, matching filter: PaymentFilter) throws -> [PaymentRecord] {
    try sql.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature,
        payments.id, amount, balance_after, refusal, created, key, members
      FROM payments LEFT JOIN enrollments USING (credential)
      WHERE payments.account = ?1 AND (status = ?2 OR ?2 IS NULL) AND (created >= ?3 OR ?3 IS NULL)
        AND (created < ?4 OR ?4 IS NULL) AND (payments.device = ?7 OR ?7 IS NULL)
      ORDER BY sequence DESC LIMIT ?5 OFFSET ?6
      """, account.id, filter.status, filter.from, filter.before, filter.limit, filter.offset, filter.device
    ).map { try PaymentRecord($0, of: account) }
  }

  /// The device that a payment is known to have come by.
  func deviceID(ofPayment id: String) throws -> String? {
    try sql.run("SELECT device FROM payments WHERE id = ?", id).first?.value(0, as: String?.self)
  }

  /// The accounts that have a payment with this key, and whether its login or credential is on the device.
  func payers(key: String, seenFrom device: DeviceRecord) throws -> [(account: String, isOnDevice: Bool)] {
    try sql.run(
      """
      SELECT payments.account, payments.device, enrollments.device
      FROM payments LEFT JOIN enrollments USING (credential) WHERE key = ?
      """, key
    ).map { row in
      let devices: [String?] = try [row.value(1, as: String?.self), row.value(2, as: String?.self)]
      return (try row.value(0), devices.contains(device.id))
    }
  }

  /// Whether any account has a payment with this key.
  func contains(key: String) throws -> Bool {
    try !sql.run("SELECT 1 FROM payments WHERE key = ?", key).isEmpty
  }

  /// Records that no account may pay with this idempotency key any more.
  func void(key: String, by device: DeviceRecord, at now: Moment) throws {
    try sql.run("INSERT INTO voided_keys (key, device, created) VALUES (?, ?, ?)", key, device.id, now)
  }

  func isVoided(key: String) throws -> Bool {
    try !sql.run("SELECT 1 FROM voided_keys WHERE key = ?", key).isEmpty
  }

  func countVoidedKeys(by device: DeviceRecord, since start: Moment) throws -> Int64 {
    try sql.run("SELECT count(*) FROM voided_keys WHERE device = ? AND created > ?", device.id, start)
      .first?.value(0) ?? 0
  }

  func addRefund(_ refund: PaymentRecord, of original: PaymentRecord) throws {
    try sql.run(
      "INSERT INTO refunds (payment, original, amount) VALUES (?, ?, ?)", refund.id, original.id,
      refund.amount.minorUnits)
  }

  /// How much of a top-up has been refunded, in minor units.
  func refunded(of original: PaymentRecord) throws -> Int64 {
    try sql.run("SELECT amount FROM refunds WHERE original = ?", original.id).reduce(0) {
      try $0 + $1.value(0, as: Int64.self)
    }
  }
}

extension PaymentRecord {
  fileprivate init(_ row: Row, of account: Account) throws {
    let currency: Currency = account.balance.currency
    var after: Account = account
    after.balance = Money(minorUnits: try row.value(7), currency: currency)
    try self.init(
      id: row.value(5), account: after, key: row.value(10),
      amount: Money(minorUnits: row.value(6), currency: currency),
      members: row.json(11), refusal: row.value(8), proof: row.isNull(0) ? nil : Proof(row),
      created: row.value(9))
  }
}
