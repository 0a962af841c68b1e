import BackendWire
import SQLite
import ThumblatchModel

/// Reads the payments in the order of their arrival, a stretch of sequences at a time. Among them are the receipts that
/// were declined before they were posted.
struct LedgerStore {
  let sql: any SQLConnection

  /// It shares the sequence of the last payment, and follows that one.
  func add(declined receipt: ReceiptRecord, as sale: Sale, of account: String?, at now: Moment) throws {
    let amount: Money = try receipt.envelope.money()
    try sql.run(
      """
      INSERT INTO declined_receipts (hash, sequence, account, device, action, reference, amount, currency, sold, declined)
      VALUES (?, (SELECT coalesce(max(sequence), 0) FROM payments), ?, ?, ?, ?, ?, ?, ?, ?)
      """, receipt.hash, account, receipt.device, receipt.envelope.action, sale.reference, amount.minorUnits,
      amount.currency.code, sale.time, now)
  }

  /// The sequences among which the payments lie that were sold in this time, or at any. Nil if there are none.
  ///
  /// Here and below, adding 0 keeps the database from going by that column's index.
  func sequences(soldIn time: Range<Moment>?) throws -> ClosedRange<Int64>? {
    let rows: [Row] =
      if let time {
        try sql.run(
          """
          SELECT min(sequence + 0), max(sequence + 0) FROM payments WHERE sold >= ?1 AND sold < ?2
          UNION ALL SELECT min(sequence + 0), max(sequence + 0) FROM declined_receipts WHERE sold >= ?1 AND sold < ?2
          """, time.lowerBound, time.upperBound)
      } else {
        try sql.run(
          """
          SELECT (SELECT min(sequence) FROM payments), (SELECT max(sequence) FROM payments)
          UNION ALL SELECT (SELECT min(sequence) FROM declined_receipts), (SELECT max(sequence) FROM declined_receipts)
          """)
      }
    let ends: [Int64] = try rows.filter { !$0.isNull(0) }.flatMap { row -> [Int64] in
      [try row.value(0), try row.value(1)]
    }
    guard let first = ends.min(), let last = ends.max() else { return nil }
    return first...last
  }

  func amounts(in stretch: ClosedRange<Int64>, matching filter: LedgerFilter) throws -> [LedgerAmount] {
    try sql.run(
      """
      SELECT sold, amount, currency, action, status
      FROM payments JOIN accounts ON accounts.id = payments.account
        LEFT JOIN joined_devices ON joined_devices.device = payments.device
      WHERE sequence BETWEEN ?1 AND ?2 AND sold + 0 >= ?3 AND sold + 0 < ?4
        AND (payments.account = ?5 OR ?5 IS NULL) AND (payments.device = ?6 OR ?6 IS NULL)
        AND (?7 LIKE '%' || site || '%' OR ?7 IS NULL) AND (reference = ?8 OR ?8 IS NULL)
      UNION ALL
      SELECT sold, amount, currency, action, 'failed'
      FROM declined_receipts d LEFT JOIN joined_devices ON joined_devices.device = d.device
      WHERE sequence BETWEEN ?1 AND ?2 AND sold + 0 >= ?3 AND sold + 0 < ?4
        AND (d.account = ?5 OR ?5 IS NULL) AND (d.device = ?6 OR ?6 IS NULL)
        AND (?7 LIKE '%' || site || '%' OR ?7 IS NULL) AND (reference = ?8 OR ?8 IS NULL)
      """, values: Self.values(stretch, filter)
    ).map { row in
      try LedgerAmount(
        soldAt: row.value(0), amount: Money(minorUnits: row.value(1), currency: Currency(row.value(2))),
        isRefund: row.value(3) == Envelope.refundAction,
        isCompleted: row.keyword(4) == PaymentRecord.Status.completed)
    }
  }

  func entries(in stretch: ClosedRange<Int64>, matching filter: LedgerFilter) throws -> [LedgerEntry] {
    try sql.run(
      """
      SELECT * FROM ledger
      WHERE sequence BETWEEN ?1 AND ?2 AND sold + 0 >= ?3 AND sold + 0 < ?4
        AND (account = ?5 OR ?5 IS NULL) AND (device = ?6 OR ?6 IS NULL)
        AND (?7 LIKE '%' || site || '%' OR ?7 IS NULL) AND (reference = ?8 OR ?8 IS NULL)
      ORDER BY sequence, number
      """, values: Self.values(stretch, filter)
    ).map(LedgerEntry.init)
  }

  func entry(id: String) throws -> LedgerEntry? {
    try sql.run("SELECT * FROM ledger WHERE id = ?", id).first.map(LedgerEntry.init)
  }

  /// Only those that were posted, since a declined receipt may have another payment's key.
  func entries(withKey key: String) throws -> [LedgerEntry] {
    try sql.run("SELECT * FROM ledger WHERE key = ? AND number = 0", key).map(LedgerEntry.init)
  }

  func entries(withReference reference: String) throws -> [LedgerEntry] {
    try sql.run("SELECT * FROM ledger WHERE reference = ?", reference).map(LedgerEntry.init)
  }

  private static func values(_ stretch: ClosedRange<Int64>, _ filter: LedgerFilter) -> [any SQLValue] {
    [
      stretch.lowerBound, stretch.upperBound, filter.sold.lowerBound, filter.sold.upperBound, filter.account,
      filter.device, filter.sites?.joined(separator: " "), filter.reference,
    ]
  }
}

extension LedgerEntry {
  /// From a row of the view `ledger`.
  fileprivate init(_ row: Row) throws {
    let signed: Proof? = try row.isNull(0) ? nil : Proof(row)
    let money = try Money(minorUnits: row.value(13), currency: Currency(row.value(14)))
    let members: [String: String] = try row.json(15)
    try self.init(
      id: row.value(5), key: row.value(6), reference: row.value(7), user: row.value(8),
      status: row.keyword(9),
      message: row.value(10), action: row.value(11), refundOf: row.value(12), amount: money.decimal,
      currency: money.currency.code, payee: members[TopUpRequest.payeeMember] ?? "", soldAt: row.value(16),
      time: row.value(17), device: row.value(18), deviceName: row.value(19), site: row.value(20),
      envelope: signed?.envelope,
      proof: signed.map {
        [
          "credentialId": $0.credentialID.base64URL, "publicKey": $0.publicKey.pem,
          "clientDataJSON": $0.clientData.base64URL, "authenticatorData": $0.authenticatorData.base64URL,
          "signature": $0.signature.base64URL,
        ]
      }, receipt: signed?.receipt)
  }
}
