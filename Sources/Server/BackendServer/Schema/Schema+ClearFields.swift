import BackendWire
import SQLite
import ThumblatchModel

extension Schema {
  /// Up to this version, receipts and payments were stored with the values of their sensitive fields.
  static let lastVersionWithClearFields: Int64 = 4

  /// Puts hashes in the place of those values, as in a row that is written today. The tables must be up to date.
  static func hashClearFields(in database: any SQLConnection) throws {
    let receiptKey = try ReceiptKey(in: Store(sql: database))
    let tables: [(read: StaticString, write: StaticString)] = [
      (
        "SELECT sequence, key, members, client_data FROM receipts WHERE sequence > ? ORDER BY sequence LIMIT 500",
        "UPDATE receipts SET members = ? WHERE sequence = ?"
      ),
      (
        "SELECT sequence, key, members, client_data FROM payments WHERE sequence > ? ORDER BY sequence LIMIT 500",
        "UPDATE payments SET members = ? WHERE sequence = ?"
      ),
    ]
    for table in tables {
      var rows: [Row] = try database.run(table.read, Int64(0))
      while let last = rows.last {
        for row in rows {
          // One damaged row must not keep the whole database from opening.
          guard let members: [String: String] = try? row.json(2) else { continue }
          let clientData: Bytes? = try row.isNull(3) ? nil : row.value(3, as: Bytes.self)
          let envelope: Envelope? = clientData.flatMap { (try? ClientData(parsing: $0))?.envelope }
          let stored: [String: String] = receiptKey.stored(members, key: try row.value(1), signedIn: envelope)
          guard stored != members else { continue }
          try database.run(table.write, JSON.encode(stored), row.value(0, as: Int64.self))
        }
        rows = try database.run(table.read, last.value(0, as: Int64.self))
      }
    }
  }
}
