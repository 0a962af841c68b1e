import BackendWire
import SQLite
import ThumblatchModel

/// The receipts that devices have handed in, the faults in their chains, and the counters that devices have used.
struct ReceiptStore {
  let sql: any SQLConnection

  /// Stores the receipt with its flags, and clears the `gap` flags of receipts that follow it.
  func add(_ receipt: ReceiptRecord) throws {
    let (proof, envelope): (Proof?, Envelope) = (receipt.proof, receipt.envelope)
    // Where nothing was signed, the envelope stands in the place of the client data.
    let text: Bytes = try proof?.clientData ?? JSON.encode(envelope)
    try sql.run(
      """
      INSERT INTO receipts (hash, device, previous, key, credential, public_key, client_data, authenticator_data,
        signature, members, received, status, reason, payment, claimed, claimed_account, claimed_payment, reference)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      """, receipt.hash, receipt.device, envelope.offline?.previous, envelope.id, proof?.credentialID,
      proof?.publicKey.x963, text, proof?.authenticatorData, proof?.signature, JSON.encode(receipt.members),
      receipt.received, receipt.status.rawValue, receipt.reason, receipt.payment, receipt.claimed?.rawValue,
      receipt.claimedAccount, receipt.claimedPayment, envelope.reference)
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

  /// Saves what became of it, and what its device claims.
  func saveOutcome(of receipt: ReceiptRecord) throws {
    try sql.run(
      """
      UPDATE receipts SET status = ?, reason = ?, payment = ?, claimed = ?, claimed_account = ?, claimed_payment = ?
      WHERE hash = ?
      """, receipt.status.rawValue, receipt.reason, receipt.payment, receipt.claimed?.rawValue,
      receipt.claimedAccount, receipt.claimedPayment, receipt.hash)
  }

  func find(hash: String) throws -> ReceiptRecord? {
    try sql.run(
      """
      SELECT credential, public_key, client_data, authenticator_data, signature,
        members, received, status, reason, payment, claimed, claimed_account, claimed_payment
      FROM receipts WHERE hash = ?
      """, hash
    ).first.map { row in
      let proof: Proof? = try row.isNull(0) ? nil : Proof(row)
      let envelope: Envelope = try proof?.envelope ?? row.json(2)
      let claimed: String? = try row.value(10)
      return try ReceiptRecord(
        hash: hash, proof: proof, envelope: envelope, members: row.json(5), received: row.value(6),
        status: row.keyword(7), reason: row.value(8), payment: row.value(9), flags: flags(ofReceipt: hash),
        claimed: claimed.flatMap { DeviceAPI.ClaimedState(rawValue: $0) }, claimedAccount: row.value(11),
        claimedPayment: row.value(12))
    }
  }

  /// Whether a payment with this key was handed in by the device and is decided, or was claimed by it.
  func hasHeard(ofKey key: String, from device: String) throws -> Bool {
    try sql.run(
      "SELECT device FROM receipts WHERE key = ? AND (status <> 'pending' OR claimed IS NOT NULL)", key
    )
    .contains { try $0.value(0) == device }
  }

  /// The held payments that their devices say this account has paid, oldest first.
  func heldAsPaid(by account: Account) throws -> [ReceiptRecord] {
    try sql.run(
      """
      SELECT hash FROM receipts WHERE claimed_account = ? AND status = 'pending' AND claimed = 'approved'
      ORDER BY sequence
      """, Account.folded(account.name)
    ).compactMap { try find(hash: $0.value(0)) }
  }

  /// The account's queued receipts that are held for this reason, oldest first.
  func held(by account: Account, because reason: String) throws -> [ReceiptRecord] {
    try sql.run(
      """
      SELECT hash FROM receipts WHERE claimed_account = ? AND status = 'pending' AND claimed IS NULL AND reason = ?
      ORDER BY sequence
      """, Account.folded(account.name), reason
    ).compactMap { try find(hash: $0.value(0)) }
  }

  /// How many of the device's held payments the backend had lost.
  func countHeldAsLost(on device: String) throws -> Int64 {
    try sql.run(
      "SELECT count(*) FROM receipts WHERE device = ? AND status = 'pending' AND claimed <> 'damaged'", device
    ).first?.value(0) ?? 0
  }

  func isUsed(counter: String, on device: String) throws -> Bool {
    try !sql.run("SELECT 1 FROM counters WHERE device = ? AND counter = ?", device, counter).isEmpty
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

  /// Whether a held receipt has this idempotency key or transaction id. `refund` is the key of one that does not count.
  func holds(keyOrID name: String, beside refund: String) throws -> Bool {
    try !sql.run(
      """
      SELECT 1 FROM receipts WHERE key = ?1 AND key <> ?2 AND status = 'pending'
      UNION ALL SELECT 1 FROM receipts WHERE claimed_payment = ?1 AND key <> ?2 AND status = 'pending'
      """, name, refund
    ).isEmpty
  }

  /// The held receipts to which an app gave this id, oldest first.
  func held(withReference reference: String) throws -> [ReceiptRecord] {
    try sql.run(
      "SELECT hash FROM receipts WHERE reference = ? AND status = 'pending' ORDER BY sequence", reference
    ).compactMap { try find(hash: $0.value(0)) }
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
