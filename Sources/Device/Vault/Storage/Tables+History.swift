import SQLite
import ThumblatchModel

/// The payments in the order in which they were entered, whose they are, and the ids of those that were dropped.
extension Tables {
  typealias PaymentRow = (number: Int64, lookup: String)

  /// Stands in `payers` for the Unix user of a payment that was damaged when it was indexed.
  private static let unknownUser: Int64 = -1

  func createHistory() throws {
    try database.execute(
      """
      CREATE TABLE payers (number INTEGER PRIMARY KEY, user INTEGER NOT NULL);
      CREATE INDEX payers_by_user ON payers (user);
      CREATE TABLE spent (id INTEGER PRIMARY KEY);
      """)
  }

  /// A database of format 1 or 2 gets the two tables at its first commit.
  private var hasHistory: Bool {
    get throws { try storedFormat() >= 3 }
  }

  func payments(before end: Int64, limit: Int) throws -> [PaymentRow] {
    try rows(
      "SELECT number, lookup FROM payments WHERE number < ? ORDER BY number DESC LIMIT ?", end, Int64(limit))
  }

  func payments(after start: Int64, sparingNewest spared: Int, limit: Int) throws -> [PaymentRow] {
    try rows(
      """
      SELECT number, lookup FROM payments WHERE number > ? AND number <= (SELECT max(number) FROM payments) - ?
      ORDER BY number LIMIT ?
      """, start, Int64(spared), Int64(limit))
  }

  /// Those that `payers` has for this Unix user, or for nobody known. Newest first.
  func payments(of user: UInt32, before end: Int64, limit: Int) throws -> [PaymentRow] {
    guard try hasHistory else { return [] }
    let found: [PaymentRow] = try [Int64(user), Self.unknownUser].flatMap { user in
      try rows(
        """
        SELECT number, lookup FROM payers CROSS JOIN payments USING (number)
        WHERE user = ? AND number < ? ORDER BY number DESC LIMIT ?
        """, user, end, Int64(limit))
    }
    return Array(found.sorted { $0.number > $1.number }.prefix(limit))
  }

  /// The payments before this number are from an older format, and `payers` lacks them.
  func firstIndexedPayment() throws -> Int64 {
    try hasHistory ? file.number("SELECT coalesce(min(number), 9223372036854775807) FROM payers") : .max
  }

  func index(payment lookup: String, user: UInt32?) throws {
    try database.run(
      "INSERT OR REPLACE INTO payers SELECT number, ? FROM payments WHERE lookup = ?",
      user.map(Int64.init) ?? Self.unknownUser, lookup)
  }

  func paymentRow(_ lookup: String) throws -> PaymentRow? {
    try rows("SELECT number, lookup FROM payments WHERE lookup = ?", lookup).first
  }

  func delete(payment lookup: String) throws {
    try database.run(
      "DELETE FROM payers WHERE number = (SELECT number FROM payments WHERE lookup = ?)", lookup)
    try database.run("DELETE FROM payments WHERE lookup = ?", lookup)
  }

  func spend(_ lookup: String) throws {
    try database.run("INSERT OR IGNORE INTO spent VALUES (?)", Self.spentID(of: lookup))
  }

  func isSpent(_ lookup: String) throws -> Bool {
    try hasHistory && !database.run("SELECT 1 FROM spent WHERE id = ?", Self.spentID(of: lookup)).isEmpty
  }

  func countSpent() throws -> Int { try hasHistory ? Int(file.number("SELECT count(*) FROM spent")) : 0 }

  /// The first 64 bits of the keyed hash. After four million payments, a new id meets a spent one once in 4 × 10¹².
  private static func spentID(of lookup: String) -> Int64 {
    Int64(bitPattern: UInt64(lookup.prefix(16), radix: 16) ?? 0)
  }

  private func rows(_ query: StaticString, _ values: any SQLValue...) throws -> [PaymentRow] {
    try database.run(query, values: values).map { try ($0.value(0), $0.value(1)) }
  }
}
