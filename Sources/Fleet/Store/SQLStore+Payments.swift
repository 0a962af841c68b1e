import BackendWire
import Cryptography
import SQLite
import ThumblatchModel

/// From the challenge to the payment.
extension SQLStore {
  func add(_ challenge: Challenge, expires: Moment) throws {
    try database.run(
      "INSERT INTO challenges (challenge, account, purpose, expires) VALUES (?, ?, ?, ?)",
      challenge.bytes, challenge.account, challenge.purpose.rawValue, expires)
  }

  func spend(_ challenge: Challenge, at now: Moment) throws -> Bool {
    try !database.run(
      "DELETE FROM challenges WHERE challenge = ? AND account = ? AND purpose = ? AND expires > ? RETURNING 1",
      challenge.bytes, challenge.account, challenge.purpose.rawValue, now
    ).isEmpty
  }

  func add(_ enrollment: Enrollment, by family: Family) throws -> Bool {
    let credential: CredentialRecord = enrollment.credential
    return try !database.run(
      """
      INSERT INTO enrollments
        (id, account, credential, public_key, counter, backup_eligible, device_name, platform, enrolled,
        family, device)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (credential) DO NOTHING RETURNING 1
      """, enrollment.id, enrollment.account, credential.id, credential.publicKey.x963,
      Int64(credential.counter), Int64(credential.isBackupEligible ? 1 : 0), enrollment.deviceName,
      enrollment.platform, enrollment.enrolled, family.id, family.device
    ).isEmpty
  }

  func enrollments(of account: Account) throws -> [Enrollment] {
    try database.run(
      """
      SELECT id, account, credential, public_key, counter, backup_eligible, device_name, platform, enrolled,
        device, revoked
      FROM enrollments WHERE account = ? AND revoked IS NULL ORDER BY enrolled, id
      """, account.id
    ).map(Enrollment.init)
  }

  func enrollment(of account: Account, credentialID: Bytes) throws -> Enrollment? {
    try anyEnrollment(credentialID: credentialID).flatMap {
      $0.account == account.id && $0.revoked == nil ? $0 : nil
    }
  }

  func anyEnrollment(credentialID: Bytes) throws -> Enrollment? {
    try database.run(
      """
      SELECT id, account, credential, public_key, counter, backup_eligible, device_name, platform, enrolled,
        device, revoked
      FROM enrollments WHERE credential = ?
      """, credentialID
    ).first.map(Enrollment.init)
  }

  func saveCounter(_ counter: UInt32, of enrollment: Enrollment) throws {
    try database.run("UPDATE enrollments SET counter = ? WHERE id = ?", Int64(counter), enrollment.id)
  }

  func addApproval(_ token: TokenHash, of account: Account, proof: Proof, expires: Moment) throws {
    try database.run(
      """
      INSERT INTO approvals (token_hash, account, credential, client_data, authenticator_data, signature, expires)
      VALUES (?, ?, ?, ?, ?, ?, ?)
      """, token, account.id, proof.credentialID, proof.clientData, proof.authenticatorData, proof.signature,
      expires)
  }

  func spendApproval(_ token: TokenHash, of account: Account, at now: Moment) throws -> Proof? {
    let rows: [Row] = try database.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature
      FROM approvals JOIN enrollments USING (credential)
      WHERE token_hash = ? AND approvals.account = ? AND expires > ?
      """, token, account.id, now)
    guard let row = rows.first else { return nil }
    try database.run("DELETE FROM approvals WHERE token_hash = ?", token)
    return try Proof(row)
  }

  func add(_ payment: PaymentRecord, family: String, device: String?) throws {
    let proof: Proof? = payment.proof
    try database.run(
      """
      INSERT INTO payments (id, account, key, status, refusal, amount, balance_after, credential, client_data,
        authenticator_data, signature, created, members, family, device)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      """, payment.id, payment.account.id, payment.key, payment.status.rawValue, payment.refusal,
      payment.amount.minorUnits, payment.account.balance.minorUnits, proof?.credentialID, proof?.clientData,
      proof?.authenticatorData, proof?.signature, payment.created, JSON.encode(payment.members), family,
      device)
  }

  func payers(key: String, seenFrom device: DeviceRecord) throws -> [(account: String, isOnDevice: Bool)] {
    try database.run(
      """
      SELECT payments.account, payments.device, enrollments.device
      FROM payments LEFT JOIN enrollments USING (credential) WHERE key = ?
      """, key
    ).map { row in
      let devices: [String?] = try [row.value(1, as: String?.self), row.value(2, as: String?.self)]
      return (try row.value(0), devices.contains(device.id))
    }
  }

  func void(key: String, by device: DeviceRecord, at now: Moment) throws {
    try database.run("INSERT INTO voided_keys (key, device, created) VALUES (?, ?, ?)", key, device.id, now)
  }

  func isVoided(key: String) throws -> Bool {
    try !database.run("SELECT 1 FROM voided_keys WHERE key = ?", key).isEmpty
  }

  func countVoidedKeys(by device: DeviceRecord, since start: Moment) throws -> Int64 {
    try database.run("SELECT count(*) FROM voided_keys WHERE device = ? AND created > ?", device.id, start)
      .first?.value(0) ?? 0
  }

  func payment(of account: Account, key: String) throws -> PaymentRecord? {
    try database.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature,
        payments.id, amount, balance_after, refusal, created, key, members
      FROM payments LEFT JOIN enrollments USING (credential) WHERE payments.account = ? AND key = ?
      """, account.id, key
    ).first.map { try PaymentRecord($0, of: account) }
  }

  func payments(of account: Account, matching filter: PaymentFilter) throws -> [PaymentRecord] {
    try database.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature,
        payments.id, amount, balance_after, refusal, created, key, members
      FROM payments LEFT JOIN enrollments USING (credential)
      WHERE payments.account = ?1 AND (status = ?2 OR ?2 IS NULL) AND (created >= ?3 OR ?3 IS NULL)
        AND (created < ?4 OR ?4 IS NULL)
      ORDER BY sequence DESC LIMIT ?5 OFFSET ?6
      """, account.id, filter.status, filter.from, filter.before, filter.limit, filter.offset
    ).map { try PaymentRecord($0, of: account) }
  }
}

extension Enrollment {
  fileprivate init(_ row: Row) throws {
    guard let key = PublicKey(stored: try row.value(3)),
      let counter = UInt32(exactly: try row.value(4, as: Int64.self))
    else { throw damage(to: "credential") }
    let credential = try CredentialRecord(
      id: row.value(2), publicKey: key, counter: counter, isBackupEligible: row.value(5, as: Int64.self) != 0)
    try self.init(
      id: row.value(0), account: row.value(1), credential: credential, deviceName: row.value(6),
      platform: row.value(7), enrolled: row.value(8), device: row.value(9), revoked: row.value(10))
  }
}

extension Proof {
  /// From a row that begins with the credential, its public key and the assertion's three parts.
  init(_ row: Row) throws {
    let clientData: Bytes = try row.value(2)
    guard let key = PublicKey(stored: try row.value(1)),
      let envelope = (try? ClientData(parsing: clientData))?.envelope
    else { throw damage(to: "proof") }
    try self.init(
      credentialID: row.value(0), publicKey: key, clientData: clientData, authenticatorData: row.value(3),
      signature: row.value(4), envelope: envelope)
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
