import BackendWire
import SQLite
import ThumblatchModel

/// `KeyStore`.
extension SQLStore {
  func add(_ key: ChallengeKey, by family: Family) throws -> Bool {
    try !database.run(
      """
      INSERT INTO challenge_keys (id, fingerprint, public_key, name, type, account, device, created, family)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
      """, key.id, key.claim.fingerprint, key.claim.publicKey.x963, key.claim.name, key.claim.type,
      key.account,
      key.device, key.created, family.id
    ).isEmpty
  }

  func challengeKey(id: String) throws -> ChallengeKey? {
    try database.run(
      """
      SELECT id, fingerprint, public_key, name, type, account, device, push_address, created, last_used
      FROM challenge_keys WHERE id = ? AND revoked IS NULL
      """, id
    ).first.map(ChallengeKey.init)
  }

  func challengeKey(fingerprint: String) throws -> ChallengeKey? {
    try database.run("SELECT id FROM challenge_keys WHERE fingerprint = ? AND revoked IS NULL", fingerprint)
      .first.flatMap { try challengeKey(id: $0.value(0)) }
  }

  func challengeKeys(of account: Account) throws -> [ChallengeKey] {
    try database.run(
      "SELECT id FROM challenge_keys WHERE account = ? AND revoked IS NULL ORDER BY created, id", account.id
    )
    .compactMap { try challengeKey(id: $0.value(0)) }
  }

  func save(_ key: ChallengeKey) throws {
    try database.run(
      "UPDATE challenge_keys SET push_address = ?, last_used = ? WHERE id = ?", key.pushAddress, key.lastUsed,
      key.id)
  }

  func key(id: String) throws -> KeyRecord? {
    try database.run(
      """
      SELECT keys.id, dialect, account, accounts.name, keys.name, public_key, device, created, revoked
      FROM keys JOIN accounts ON accounts.id = account WHERE keys.id = ?
      """, id
    ).first.map(KeyRecord.init)
  }

  func keys(of account: Account?) throws -> [KeyRecord] {
    try database.run("SELECT id FROM keys WHERE account = ?1 OR ?1 IS NULL ORDER BY created", account?.id)
      .compactMap { try key(id: $0.value(0)) }
  }

  func revokeKey(id: String, at now: Moment) throws {
    try database.run("UPDATE challenge_keys SET revoked = ? WHERE id = ? AND revoked IS NULL", now, id)
    try database.run("DELETE FROM families WHERE key = ?", id)
    try database.run("UPDATE enrollments SET revoked = ? WHERE id = ? AND revoked IS NULL", now, id)
    try database.run(
      "DELETE FROM approvals WHERE credential = (SELECT credential FROM enrollments WHERE id = ?)", id)
  }

  func add(_ ceremony: Ceremony, keeping most: Int) throws {
    try database.run(
      "INSERT INTO ceremonies (id, purpose, owner, challenge, candidate, expires) VALUES (?, ?, ?, ?, ?, ?)",
      ceremony.id, ceremony.purpose.rawValue, ceremony.owner, ceremony.challenge,
      ceremony.candidate.map { try JSON.encode($0) }, ceremony.expires)
    try database.run(
      """
      DELETE FROM ceremonies WHERE owner = ?1 AND sequence <=
        (SELECT sequence FROM ceremonies WHERE owner = ?1 ORDER BY sequence DESC LIMIT 1 OFFSET ?2)
      """, ceremony.owner, Int64(most))
  }

  func spendCeremony(id: String, purpose: Ceremony.Purpose, at now: Moment) throws -> Ceremony? {
    try database.run(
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

  func add(_ confirmation: ConfirmationRecord) throws {
    try database.run(
      "INSERT INTO confirmations (id, account, binding, challenge, created, expires) VALUES (?, ?, ?, ?, ?, ?)",
      confirmation.id, confirmation.account, confirmation.bindingText, confirmation.challenge,
      confirmation.created, confirmation.expires)
  }

  func confirmation(id: String) throws -> ConfirmationRecord? {
    try database.run(
      """
      SELECT c.account, accounts.name, binding, challenge, c.created, expires,
        decided, key, public_key, signature, signed_form, reason
      FROM confirmations AS c JOIN accounts ON accounts.id = c.account
        LEFT JOIN challenge_keys ON challenge_keys.id = key
      WHERE c.id = ?
      """, id
    ).first.map(ConfirmationRecord.init)
  }

  func confirmations(of account: Account, pendingAt now: Moment?) throws -> [ConfirmationRecord] {
    try database.run(
      """
      SELECT id FROM confirmations
      WHERE account = ?1 AND expires > coalesce(?2, 0) AND (?2 IS NULL OR decided IS NULL) ORDER BY sequence
      """, account.id, now
    ).compactMap { try confirmation(id: $0.value(0)) }
  }

  func saveVerdict(of confirmation: ConfirmationRecord) throws {
    guard let verdict = confirmation.verdict else { return }
    let (signature, form, reason): (Bytes?, SignedForm?, String?) =
      switch verdict.outcome {
      case .approved(let signature, let form): (signature, form, nil)
      case .rejected(let reason): (nil, nil, reason)
      }
    try database.run(
      "UPDATE confirmations SET decided = ?, key = ?, signature = ?, signed_form = ?, reason = ? WHERE id = ?",
      verdict.time, verdict.key, signature, form?.rawValue, reason, confirmation.id)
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

extension ConfirmationRecord {
  fileprivate init(_ row: Row) throws {
    let text: String = try row.value(2)
    guard let binding = try? ActionBinding(text: text) else {
      throw damage(to: "confirmation")
    }
    try self.init(
      account: row.value(0), accountName: row.value(1), binding: binding, bindingText: text,
      challenge: row.value(3),
      created: row.value(4), expires: row.value(5))
    guard !row.isNull(6) else { return }
    let outcome: Outcome =
      try row.isNull(9)
      ? .rejected(reason: row.value(11)) : .approved(signature: row.value(9), form: row.keyword(10))
    verdict = try Verdict(
      outcome: outcome, key: row.value(7), publicKey: row.publicKey(8), time: row.value(6))
  }
}
