import BackendWire
import SQLite
import ThumblatchModel

/// Actions that an account's owner is asked to approve, and their verdicts.
struct ConfirmationStore {
  let sql: any SQLConnection

  func add(_ confirmation: ConfirmationRecord) throws {
    try sql.run(
      "INSERT INTO confirmations (id, account, binding, challenge, created, expires) VALUES (?, ?, ?, ?, ?, ?)",
      confirmation.id, confirmation.account, confirmation.bindingText, confirmation.challenge,
      confirmation.created, confirmation.expires)
  }

  func find(id: String) throws -> ConfirmationRecord? {
    try sql.run(
      """
      SELECT c.account, accounts.name, binding, challenge, c.created, expires,
        decided, key, public_key, signature, signed_form, reason
      FROM confirmations AS c JOIN accounts ON accounts.id = c.account
        LEFT JOIN challenge_keys ON challenge_keys.id = key
      WHERE c.id = ?
      """, id
    ).first.map(ConfirmationRecord.init)
  }

  /// Oldest first. With `pendingAt`, only those that are pending then.
  func all(of account: Account, pendingAt now: Moment?) throws -> [ConfirmationRecord] {
    try sql.run(
      """
      SELECT id FROM confirmations
      WHERE account = ?1 AND expires > coalesce(?2, 0) AND (?2 IS NULL OR decided IS NULL) ORDER BY sequence
      """, account.id, now
    ).compactMap { try find(id: $0.value(0)) }
  }

  func saveVerdict(of confirmation: ConfirmationRecord) throws {
    guard let verdict = confirmation.verdict else { return }
    let (signature, form, reason): (Bytes?, SignedForm?, String?) =
      switch verdict.outcome {
      case .approved(let signature, let form): (signature, form, nil)
      case .rejected(let reason): (nil, nil, reason)
      }
    try sql.run(
      "UPDATE confirmations SET decided = ?, key = ?, signature = ?, signed_form = ?, reason = ? WHERE id = ?",
      verdict.time, verdict.key, signature, form?.rawValue, reason, confirmation.id)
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
