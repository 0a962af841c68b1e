import BackendWire
import SQLite
import ThumblatchModel

/// Offline receipts, the faults in their chains, and the counters that devices have used.
struct ReceiptStore {
  let sql: any SQLConnection

  /// Stores the receipt with its flags, and clears the `gap` flags of receipts that follow it.
  func add(_ receipt: ReceiptRecord) throws {
    let proof: Proof = receipt.proof
    try sql.run(
      """
      INSERT INTO receipts (hash, device, previous, key, credential, client_data, authenticator_data, signature,
        members, received, status, reason, payment)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      """, receipt.hash, receipt.device, proof.envelope.offline?.previous, proof.envelope.id,
      proof.credentialID, proof.clientData, proof.authenticatorData, proof.signature,
      JSON.encode(receipt.members), receipt.received, receipt.status.rawValue, receipt.reason, receipt.payment
    )
    for flag in receipt.flags {
      try sql.run(
        "INSERT INTO chain_flags (receipt, kind, other) VALUES (?, ?, ?)", receipt.hash, flag.kind.rawValue,
        flag.other)
    }
    try sql.run(
      """
      DELETE FROM chain_flags
      WHERE kind = 'gap' AND receipt IN (SELECT hash FROM receipts WHERE device = ? AND previous = ?)
      """, receipt.device, receipt.hash)
  }

  func saveOutcome(of receipt: ReceiptRecord) throws {
    try sql.run(
      "UPDATE receipts SET status = ?, reason = ?, payment = ? WHERE hash = ?", receipt.status.rawValue,
      receipt.reason, receipt.payment, receipt.hash)
  }

  func find(hash: String) throws -> ReceiptRecord? {
    try sql.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature,
        members, received, status, reason, payment
      FROM receipts JOIN enrollments USING (credential) WHERE hash = ?
      """, hash
    ).first.map { row in
      try ReceiptRecord(
        hash: hash, proof: Proof(row), members: row.json(5), received: row.value(6), status: row.keyword(7),
        reason: row.value(8), payment: row.value(9), flags: flags(ofReceipt: hash))
    }
  }

  /// Oldest first.
  func all(of device: String?, onlyFlagged: Bool, onlyHeld: Bool) throws -> [ReceiptRecord] {
    try sql.run(
      """
      SELECT hash FROM receipts
      WHERE (device = ?1 OR ?1 IS NULL) AND (?2 = 0 OR hash IN (SELECT receipt FROM chain_flags))
        AND (?3 = 0 OR status = 'pending')
      ORDER BY sequence
      """, device, Int64(onlyFlagged ? 1 : 0), Int64(onlyHeld ? 1 : 0)
    ).compactMap { try find(hash: $0.value(0)) }
  }

  /// The device's receipts whose hash is `previous`, that follow `previous`, or that have the idempotency key.
  func neighbors(on device: String, previous: String, key: String) throws -> [ChainNeighbor] {
    // The device is compared here, so that no plan can read all of its receipts.
    try sql.run(
      """
      SELECT hash, previous, key, device, sequence FROM receipts WHERE hash = ?2
      UNION ALL SELECT hash, previous, key, device, sequence FROM receipts WHERE device = ?1 AND previous = ?2
      UNION ALL SELECT hash, previous, key, device, sequence FROM receipts WHERE key = ?3
      ORDER BY sequence
      """, device, previous, key
    ).filter { try $0.value(3) == device }.map {
      try ChainNeighbor(hash: $0.value(0), previous: $0.value(1), key: $0.value(2))
    }
  }

  /// Whether this is a refund of a top-up whose receipt is held.
  func holdsTopUp(refundedBy envelope: Envelope) throws -> Bool {
    guard envelope.action == Envelope.refundAction, let key = envelope.fields[Envelope.refundedField],
      key != envelope.id
    else { return false }
    return try !sql.run("SELECT 1 FROM receipts WHERE key = ? AND status = 'pending'", key).isEmpty
  }

  func countHeld(on device: String) throws -> Int64 {
    try sql.run("SELECT count(*) FROM receipts WHERE device = ? AND status = 'pending'", device)
      .first?.value(0) ?? 0
  }

  func flags(ofReceipt hash: String) throws -> [ChainFlag] {
    try sql.run("SELECT kind, other FROM chain_flags WHERE receipt = ? ORDER BY kind", hash).map {
      try ChainFlag(kind: $0.keyword(0), other: $0.value(1))
    }
  }

  /// Gives a counter to the approval with this hash, unless another has it. Returns the approval that has it now.
  func claim(counter: String, on device: String, for hash: String, isOffline: Bool) throws -> (
    hash: String, isOffline: Bool
  ) {
    // An update that changes nothing, so that the row comes back either way.
    let rows: [Row] = try sql.run(
      """
      INSERT INTO counters (device, counter, approval, offline) VALUES (?, ?, ?, ?)
      ON CONFLICT (device, counter) DO UPDATE SET offline = counters.offline RETURNING approval, offline
      """, device, counter, hash, Int64(isOffline ? 1 : 0))
    guard let row = rows.first else { throw damage(to: "counter") }
    return (try row.value(0), try row.value(1, as: Int64.self) != 0)
  }
}
