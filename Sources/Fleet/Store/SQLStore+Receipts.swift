import BackendWire
import Cryptography
import SQLite
import ThumblatchModel

/// `ReceiptStore`.
extension SQLStore {
  func add(_ receipt: ReceiptRecord) throws {
    let proof: Proof = receipt.proof
    try database.run(
      """
      INSERT INTO receipts (hash, device, previous, key, credential, client_data, authenticator_data, signature,
        members, received, status, reason, payment)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      """, receipt.hash, receipt.device, proof.envelope.offline?.previous, proof.envelope.id,
      proof.credentialID, proof.clientData, proof.authenticatorData, proof.signature,
      JSON.encode(receipt.members), receipt.received, receipt.status.rawValue, receipt.reason, receipt.payment
    )
    for flag in receipt.flags {
      try database.run(
        "INSERT INTO chain_flags (receipt, kind, other) VALUES (?, ?, ?)", receipt.hash, flag.kind.rawValue,
        flag.other)
    }
    try database.run(
      """
      DELETE FROM chain_flags
      WHERE kind = 'gap' AND receipt IN (SELECT hash FROM receipts WHERE device = ? AND previous = ?)
      """, receipt.device, receipt.hash)
  }

  func saveOutcome(of receipt: ReceiptRecord) throws {
    try database.run(
      "UPDATE receipts SET status = ?, reason = ?, payment = ? WHERE hash = ?", receipt.status.rawValue,
      receipt.reason, receipt.payment, receipt.hash)
  }

  func receipt(hash: String) throws -> ReceiptRecord? {
    try database.run(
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

  func receipts(of device: String?, onlyFlagged: Bool, onlyHeld: Bool) throws -> [ReceiptRecord] {
    try database.run(
      """
      SELECT hash FROM receipts
      WHERE (device = ?1 OR ?1 IS NULL) AND (?2 = 0 OR hash IN (SELECT receipt FROM chain_flags))
        AND (?3 = 0 OR status = 'pending')
      ORDER BY sequence
      """, device, Int64(onlyFlagged ? 1 : 0), Int64(onlyHeld ? 1 : 0)
    ).compactMap { try receipt(hash: $0.value(0)) }
  }

  func neighbors(on device: String, previous: String, key: String) throws -> [ChainNeighbor] {
    // The device is compared here, so that no plan can read all of its receipts.
    try database.run(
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

  func holdsTopUp(refundedBy envelope: Envelope) throws -> Bool {
    guard envelope.action == Envelope.refundAction, let key = envelope.fields[Envelope.refundedField],
      key != envelope.id
    else { return false }
    return try !database.run("SELECT 1 FROM receipts WHERE key = ? AND status = 'pending'", key).isEmpty
  }

  func countHeldReceipts(on device: String) throws -> Int64 {
    try database.run("SELECT count(*) FROM receipts WHERE device = ? AND status = 'pending'", device)
      .first?.value(0) ?? 0
  }

  func flags(ofReceipt hash: String) throws -> [ChainFlag] {
    try database.run("SELECT kind, other FROM chain_flags WHERE receipt = ? ORDER BY kind", hash).map {
      try ChainFlag(kind: $0.keyword(0), other: $0.value(1))
    }
  }

  func claim(counter: String, on device: String, for hash: String, isOffline: Bool) throws -> (
    hash: String, isOffline: Bool
  ) {
    // An update that changes nothing, so that the row comes back either way.
    let rows: [Row] = try database.run(
      """
      INSERT INTO counters (device, counter, approval, offline) VALUES (?, ?, ?, ?)
      ON CONFLICT (device, counter) DO UPDATE SET offline = counters.offline RETURNING approval, offline
      """, device, counter, hash, Int64(isOffline ? 1 : 0))
    guard let row = rows.first else { throw damage(to: "counter") }
    return (try row.value(0), try row.value(1, as: Int64.self) != 0)
  }

  func disabling(ofAccount id: String) throws -> Moment? {
    try database.run("SELECT disabled FROM disabled_accounts WHERE account = ?", id).first?.value(
      0, as: Moment.self)
  }

  func add(_ manager: ManagerRecord) throws {
    try database.run(
      "INSERT INTO manager_keys (device, public_key, name, registered) VALUES (?, ?, ?, ?)", manager.device,
      manager.publicKey.x963, manager.name, manager.registered)
  }

  func hasManager(named name: String, key: PublicKey, on device: String) throws -> Bool {
    try !database.run(
      "SELECT 1 FROM manager_keys WHERE device = ? AND public_key = ? AND name = ?", device, key.x963, name
    ).isEmpty
  }

  func countManagers(on device: String, since start: Moment) throws -> Int64 {
    try database.run("SELECT count(*) FROM manager_keys WHERE device = ? AND registered > ?", device, start)
      .first?.value(0) ?? 0
  }

  func managers(on device: String?) throws -> [ManagerRecord] {
    try database.run(
      """
      SELECT device, name, public_key, registered FROM manager_keys WHERE device = ?1 OR ?1 IS NULL
      ORDER BY registered, device, name
      """, device
    ).map {
      try ManagerRecord(
        device: $0.value(0), name: $0.value(1), publicKey: $0.publicKey(2), registered: $0.value(3))
    }
  }

  func payment(id: String) throws -> PaymentRecord? {
    guard let row = try database.run("SELECT account, key FROM payments WHERE id = ?", id).first,
      let account = try account(id: row.value(0))
    else { return nil }
    return try payment(of: account, key: row.value(1))
  }

  func addRefund(_ refund: PaymentRecord, of original: PaymentRecord) throws {
    try database.run(
      "INSERT INTO refunds (payment, original, amount) VALUES (?, ?, ?)", refund.id, original.id,
      refund.amount.minorUnits)
  }

  func refunded(of original: PaymentRecord) throws -> Int64 {
    try database.run("SELECT amount FROM refunds WHERE original = ?", original.id).reduce(0) {
      try $0 + $1.value(0, as: Int64.self)
    }
  }
}
