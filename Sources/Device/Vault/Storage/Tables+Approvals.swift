import SQLite
import ThumblatchModel

/// The approvals of actions, by their counters. A vault of format 1 or 2 has neither the table nor an `ApprovalState`.
extension Tables {
  typealias ApprovalRow = (counter: Int64, lookup: String, sealed: Bytes)

  func createApprovals() throws {
    try database.execute(
      "CREATE TABLE approvals (counter INTEGER PRIMARY KEY, lookup TEXT NOT NULL UNIQUE, sealed BLOB NOT NULL)"
    )
  }

  func approval(_ lookup: String) throws -> ApprovalRow? {
    try database.run("SELECT counter, lookup, sealed FROM approvals WHERE lookup = ?", lookup).first
      .map { try ($0.value(0), $0.value(1), $0.value(2)) }
  }

  func approvals(after counter: Int64, limit: Int) throws -> [ApprovalRow] {
    try database.run(
      "SELECT counter, lookup, sealed FROM approvals WHERE counter > ? ORDER BY counter LIMIT ?", counter,
      Int64(limit)
    ).map { try ($0.value(0), $0.value(1), $0.value(2)) }
  }

  func insert(approval row: ApprovalRow) throws {
    try database.run("INSERT INTO approvals VALUES (?, ?, ?)", row.counter, row.lookup, row.sealed)
  }

  func dropApprovals(upTo counter: Int64) throws {
    try database.run("DELETE FROM approvals WHERE counter <= ?", counter)
  }
}
