import SQLite
import ThumblatchModel

/// The `challenge` dialect's keys and open ceremonies, and the keys of both dialects as one list.
struct KeyStore {
  let sql: any SQLConnection

  /// Returns false if its public key is taken, even by a revoked key.
  func add(_ key: ChallengeKey, by session: LoginSession) throws -> Bool {
    try !sql.run(
      """
      INSERT INTO challenge_keys (id, fingerprint, public_key, name, type, account, device, created, family)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
      """, key.id, key.claim.fingerprint, key.claim.publicKey.x963, key.claim.name, key.claim.type,
      key.account,
      key.device, key.created, session.id
    ).isEmpty
  }

  /// Like the other lookups of challenge keys, it skips revoked ones.
  func challengeKey(id: String) throws -> ChallengeKey? {
    try sql.run(
      """
      SELECT id, fingerprint, public_key, name, type, account, device, push_address, created, last_used
      FROM challenge_keys WHERE id = ? AND revoked IS NULL
      """, id
    ).first.map(ChallengeKey.init)
  }

  func challengeKey(fingerprint: String) throws -> ChallengeKey? {
    try sql.run("SELECT id FROM challenge_keys WHERE fingerprint = ? AND revoked IS NULL", fingerprint)
      .first.flatMap { try challengeKey(id: $0.value(0)) }
  }

  func challengeKeys(of account: Account) throws -> [ChallengeKey] {
    try sql.run(
      "SELECT id FROM challenge_keys WHERE account = ? AND revoked IS NULL ORDER BY created, id", account.id
    )
    .compactMap { try challengeKey(id: $0.value(0)) }
  }

  /// Saves the key's push address and its last use.
  func save(_ key: ChallengeKey) throws {
    try sql.run(
      "UPDATE challenge_keys SET push_address = ?, last_used = ? WHERE id = ?", key.pushAddress, key.lastUsed,
      key.id)
  }

  func find(id: String) throws -> KeyRecord? {
    try sql.run(
      """
      SELECT keys.id, dialect, account, accounts.name, keys.name, public_key, device, created, revoked
      FROM keys JOIN accounts ON accounts.id = account WHERE keys.id = ?
      """, id
    ).first.map(KeyRecord.init)
  }

  /// Oldest first, including revoked keys.
  func all(of account: Account?) throws -> [KeyRecord] {
    try sql.run("SELECT id FROM keys WHERE account = ?1 OR ?1 IS NULL ORDER BY created", account?.id)
      .compactMap { try find(id: $0.value(0)) }
  }

  func all(on device: DeviceRecord) throws -> [KeyRecord] {
    try sql.run("SELECT id FROM keys WHERE device = ? ORDER BY created", device.id)
      .compactMap { try find(id: $0.value(0)) }
  }

  /// Also ends the logins that the key opened, and drops its unspent approvals.
  func revoke(id: String, at now: Moment) throws {
    try sql.run("UPDATE challenge_keys SET revoked = ? WHERE id = ? AND revoked IS NULL", now, id)
    try sql.run("DELETE FROM families WHERE key = ?", id)
    try sql.run("UPDATE enrollments SET revoked = ? WHERE id = ? AND revoked IS NULL", now, id)
    try sql.run(
      "DELETE FROM approvals WHERE credential = (SELECT credential FROM enrollments WHERE id = ?)", id)
  }

  /// Drops all but the newest `most` of its owner's ceremonies.
  func add(_ ceremony: Ceremony, keeping most: Int) throws {
    try sql.run(
      "INSERT INTO ceremonies (id, purpose, owner, challenge, candidate, expires) VALUES (?, ?, ?, ?, ?, ?)",
      ceremony.id, ceremony.purpose.rawValue, ceremony.owner, ceremony.challenge,
      ceremony.candidate.map { try JSON.encode($0) }, ceremony.expires)
    try sql.run(
      """
      DELETE FROM ceremonies WHERE owner = ?1 AND sequence <=
        (SELECT sequence FROM ceremonies WHERE owner = ?1 ORDER BY sequence DESC LIMIT 1 OFFSET ?2)
      """, ceremony.owner, Int64(most))
  }

  /// Removes the ceremony. Returns nil if it was not there.
  func spendCeremony(id: String, purpose: Ceremony.Purpose, at now: Moment) throws -> Ceremony? {
    try sql.run(
      """
      DELETE FROM ceremonies WHERE id = ? AND purpose = ? AND expires > ?
      RETURNING owner, challenge, candidate, expires
      """, id, purpose.rawValue, now
    ).first.map { row in
      try Ceremony(
        id: id, purpose: purpose, owner: row.value(0), challenge: row.value(1),
        candidate: row.isNull(2) ? nil : row.json(2), expires: row.value(3))
    }
  }
}

extension ChallengeKey {
  fileprivate init(_ row: Row) throws {
    let claim = try Claim(
      id: row.value(0), fingerprint: row.value(1), publicKey: row.publicKey(2), name: row.value(3),
      type: row.value(4))
    try self.init(
      claim: claim, account: row.value(5), device: row.value(6), pushAddress: row.value(7),
      created: row.value(8),
      lastUsed: row.value(9))
  }
}

extension KeyRecord {
  fileprivate init(_ row: Row) throws {
    try self.init(
      id: row.value(0), dialect: row.keyword(1), account: row.value(2), accountName: row.value(3),
      name: row.value(4),
      publicKey: row.publicKey(5), device: row.value(6), created: row.value(7), revoked: row.value(8))
  }
}
