import SQLite
import ThumblatchModel

/// The payments in the order in which they were entered.
extension Tables {
  typealias PaymentRow = (number: Int64, lookup: String)

  func payments(before end: Int64, limit: Int) throws -> [PaymentRow] {
    try database.run(
      "SELECT number, lookup FROM payments WHERE number < ? ORDER BY number DESC LIMIT ?", end, Int64(limit)
    ).map { try ($0.value(0), $0.value(1)) }
  }

  func oldestPayments(limit: Int) throws -> [PaymentRow] {
    try database.run("SELECT number, lookup FROM payments ORDER BY number LIMIT ?", Int64(limit))
      .map { try ($0.value(0), $0.value(1)) }
  }

  func paymentRow(_ lookup: String) throws -> PaymentRow? {
    try database.run("SELECT number FROM payments WHERE lookup = ?", lookup).first
      .map { (try $0.value(0), lookup) }
  }

  func delete(payment lookup: String) throws {
    try database.run("DELETE FROM payments WHERE lookup = ?", lookup)
  }
}
