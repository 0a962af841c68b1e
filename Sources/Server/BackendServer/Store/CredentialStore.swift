import BackendWire
import Cryptography
import SQLite
import ThumblatchModel

/// The `webauthn` dialect's challenges, its credentials, and the approvals that wait to be paid.
struct CredentialStore {
  let sql: any SQLConnection

  func add(_ challenge: Challenge, expires: Moment) throws {
    try sql.run(
      "INSERT INTO challenges (challenge, account, purpose, expires) VALUES (?, ?, ?, ?)",
      challenge.bytes, challenge.account, challenge.purpose.rawValue, expires)
  }

  /// Removes the challenge. Returns false if it was not there.
  func spend(_ challenge: Challenge, at now: Moment) throws -> Bool {
    try !sql.run(
      "DELETE FROM challenges WHERE challenge = ? AND account = ? AND purpose = ? AND expires > ? RETURNING 1",
      challenge.bytes, challenge.account, challenge.purpose.rawValue, now
    ).isEmpty
  }

  /// Returns false if the credential id is taken, even by a revoked enrollment. One that was lost has no session.
  func add(_ enrollment: Enrollment, by session: LoginSession?) throws -> Bool {
    let credential: CredentialRecord = enrollment.credential
    return try !sql.run(
      """
      INSERT INTO enrollments
        (id, account, credential, public_key, counter, backup_eligible, device_name, platform, enrolled,
        family, device, revoked, person)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
      """, enrollment.id, enrollment.account, credential.id, credential.publicKey.x963,
      Int64(credential.counter), Int64(credential.isBackupEligible ? 1 : 0), enrollment.deviceName,
      enrollment.platform, enrollment.enrolled, session?.id ?? "", session?.device ?? enrollment.device,
      enrollment.revoked, enrollment.person
    ).isEmpty
  }

  /// The account's enrollments that are not revoked, oldest first.
  func enrollments(of account: Account) throws -> [Enrollment] {
    try sql.run(
      """
      SELECT id, account, credential, public_key, counter, backup_eligible, device_name, platform, enrolled,
        device, revoked, person
      FROM enrollments WHERE account = ? AND revoked IS NULL ORDER BY enrolled, id
      """, account.id
    ).map(Enrollment.init)
  }

  /// The ids of the credentials that a login may approve with, oldest first: those that a password has registered, or
  /// those of the person whom its device vouched for.
  func credentialIDs(for session: LoginSession) throws -> [Bytes] {
    let rows: [Row] =
      try session.person == nil
      ? sql.run(
        """
        SELECT credential FROM enrollments WHERE account = ? AND person IS NULL AND revoked IS NULL
        ORDER BY enrolled, id
        """, session.account)
      : sql.run(
        """
        SELECT credential FROM enrollments WHERE person = ? AND device = ? AND account = ? AND revoked IS NULL
        ORDER BY enrolled, id
        """, session.person, session.device, session.account)
    return try rows.map { try $0.value(0) }
  }

  func countVouched(by device: DeviceRecord, since start: Moment) throws -> Int64 {
    try sql.run(
      "SELECT count(*) FROM enrollments WHERE device = ? AND person IS NOT NULL AND enrolled > ?", device.id,
      start
    ).first?.value(0) ?? 0
  }

  func enrollment(of account: Account, credentialID: Bytes) throws -> Enrollment? {
    try anyEnrollment(credentialID: credentialID).flatMap {
      $0.account == account.id && $0.revoked == nil ? $0 : nil
    }
  }

  /// Searches all accounts, and also finds a revoked enrollment.
  func anyEnrollment(credentialID: Bytes) throws -> Enrollment? {
    try sql.run(
      """
      SELECT id, account, credential, public_key, counter, backup_eligible, device_name, platform, enrolled,
        device, revoked, person
      FROM enrollments WHERE credential = ?
      """, credentialID
    ).first.map(Enrollment.init)
  }

  func saveCounter(_ counter: UInt32, of enrollment: Enrollment) throws {
    try sql.run("UPDATE enrollments SET counter = ? WHERE id = ?", Int64(counter), enrollment.id)
  }

  func addApproval(_ token: TokenHash, of account: Account, proof: Proof, expires: Moment) throws {
    try sql.run(
      """
      INSERT INTO approvals (token_hash, account, credential, client_data, authenticator_data, signature, expires)
      VALUES (?, ?, ?, ?, ?, ?, ?)
      """, token, account.id, proof.credentialID, proof.clientData, proof.authenticatorData, proof.signature,
      expires)
  }

  /// Removes the approval. Returns nil if it was not there.
  func spendApproval(_ token: TokenHash, of account: Account, at now: Moment) throws -> Proof? {
    let rows: [Row] = try sql.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature
      FROM approvals JOIN enrollments USING (credential)
      WHERE token_hash = ? AND approvals.account = ? AND expires > ?
      """, token, account.id, now)
    guard let row = rows.first else { return nil }
    try sql.run("DELETE FROM approvals WHERE token_hash = ?", token)
    return try Proof(row)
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
      platform: row.value(7), enrolled: row.value(8), device: row.value(9), person: row.value(11),
      revoked: row.value(10))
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
