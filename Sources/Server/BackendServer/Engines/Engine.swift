import Dispatch
import SQLite
import ThumblatchModel

/// What differs between SQLite and PostgreSQL.
protocol Engine: Sendable {
  /// Runs `body` as if nothing else ran. All that it did is on disk when this returns, or none if `body` throws.
  ///
  /// `body` may be run again after a rollback, so it must change nothing but the database.
  func transaction<Value: Sendable>(_ body: @Sendable (any SQLConnection) throws -> Value) throws -> Value
  /// Runs `body`, which only reads, on one state of the data. It holds up no other process.
  func snapshot<Value: Sendable>(_ body: @Sendable (any SQLConnection) throws -> Value) throws -> Value

  /// Tells every running server that pushes are queued. If the signal is lost, they find them at their next poll.
  func signalPushes()
  /// Calls `handler` on `queue` after one or more signals. To stop that, call the returned closure on `queue`.
  func watchPushes(on queue: DispatchQueue, _ handler: @escaping @Sendable () -> Void) throws -> () -> Void
}

/// A connection inside a transaction. Statements are literals, so text can only enter as a value.
///
/// Write SQL that SQLite and PostgreSQL share, with `?` or `?1` for values. PostgreSQL takes the type of a nil
/// from its first use, so write `a = ?1 OR ?1 IS NULL` in that order.
protocol SQLConnection {
  func run(_ sql: StaticString, values: [any SQLValue]) throws -> [Row]
  /// Runs a part of the schema.
  func define(_ script: StaticString) throws
  func tables() throws -> [String]
}

extension SQLConnection {
  @discardableResult
  func run(_ sql: StaticString, _ values: any SQLValue...) throws -> [Row] { try run(sql, values: values) }
}

/// The database is away or too busy. If that happened at the commit, the transaction may have taken effect.
struct Outage: Error, CustomStringConvertible {
  let cause: String

  var description: String { "the database is unavailable: \(cause)" }
}
