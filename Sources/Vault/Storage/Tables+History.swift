import SQLite
import ThumblatchModel

extension Tables {
  func payments(before end: Int64, limit: Int64) throws -> [(number: Int64, lookup: String, sealed: Bytes)] {
    try database.run(
      "SELECT number, lookup, sealed FROM payments WHERE number < ? ORDER BY number DESC LIMIT ?", end, limit
    )
    .map { try ($0.value(0), $0.value(1), $0.value(2)) }
  }
}
