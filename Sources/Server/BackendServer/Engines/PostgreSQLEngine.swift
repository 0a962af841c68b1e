import Dispatch
import Posix
import PostgreSQL
import SQLite
import Synchronization
import ThumblatchModel

/// A database that any number of replicas share. It keeps as many connections as were ever in use at once.
final class PostgreSQLEngine: Engine {
  /// Transactions run side by side, and PostgreSQL rolls back one that conflicts with another. After this many
  /// rollbacks a transaction locks all others out, so that it cannot fail that way again.
  private static let sharedAttempts: Int = 4
  // LOCK comes before the transaction's snapshot is taken, which an advisory lock would not.
  private static let beginShared: [String] = [
    "BEGIN ISOLATION LEVEL SERIALIZABLE", "LOCK thumblatch_schema IN ROW SHARE MODE",
  ]
  private static let beginAlone: [String] = [
    "BEGIN ISOLATION LEVEL READ COMMITTED", "LOCK thumblatch_schema IN EXCLUSIVE MODE",
  ]
  private static let beginReading: [String] = ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"]
  /// There may be no table to lock yet. The number is "TLBK".
  private static let beginMigration: [String] = [
    "BEGIN ISOLATION LEVEL READ COMMITTED", "SET LOCAL lock_timeout = 0",
    "SELECT pg_advisory_xact_lock(1414283851)",
  ]

  private let address: Address
  private let idle: Mutex<[PostgreSQLConnection]> = Mutex([])

  init(address: Address, create: Bool) throws {
    self.address = address
    let name: String = "The PostgreSQL database"
    do {
      let hasReplacedValues: Bool = try attempt(Self.beginMigration) { database in
        guard try database.run("SELECT current_setting('server_encoding')").first?.value(0) == "UTF8" else {
          throw ThumblatchError(
            .storageFailed, "\(name) is not in UTF-8. Make one with \"createdb -E UTF8\".")
        }
        return try Schema.migrate(database, called: name, create: create)
      }
      if hasReplacedValues { eraseReplacedValues() }
    } catch let error where !(error is ThumblatchError) {
      let cause: String = (error as? Outage)?.cause ?? "\(error)"
      throw ThumblatchError(.storageFailed, "\(name) is unusable: \(cause.printable)")
    }
  }

  func transaction<Value: Sendable>(_ body: @Sendable (any SQLConnection) throws -> Value) throws -> Value {
    for _ in 0..<Self.sharedAttempts {
      do {
        return try attempt(Self.beginShared, body)
      } catch let error as PostgreSQLError where error.isConflict {
        continue
      }
    }
    return try attempt(Self.beginAlone, body)
  }

  func snapshot<Value: Sendable>(_ body: @Sendable (any SQLConnection) throws -> Value) throws -> Value {
    try attempt(Self.beginReading, body)
  }

  func signalPushes() { try? attempt(["BEGIN", "NOTIFY \(PostgreSQLListener.channel)"]) { _ in } }

  func watchPushes(on queue: DispatchQueue, _ handler: @escaping @Sendable () -> Void) -> () -> Void {
    let listener = PostgreSQLListener(address: address, queue: queue, handler: handler)
    queue.async { listener.connect() }
    return { listener.stop() }
  }

  /// Rewrites the tables and their statistics without the values that a migration has replaced.
  private func eraseReplacedValues() {
    let statement: String = "VACUUM (FULL, ANALYZE) payments, receipts"
    do {
      try PostgreSQLConnection(to: address).session.execute(statement)
    } catch {
      Log.warning(
        "old sensitive values may stay in the database's files until you run \(statement): \(error)")
    }
  }

  private func attempt<Value>(_ opening: [String], _ body: (any SQLConnection) throws -> Value) throws
    -> Value
  {
    do {
      let (connection, value): (PostgreSQLConnection, Value) = try work(opening, body)
      defer { giveBack(connection) }
      _ = try connection.session.run("COMMIT", [])
      return value
    } catch let error as PostgreSQLError where error.isOutage {
      // After a failover the pool's other connections may lead to a server that is now read-only.
      idle.withLock { $0 = [] }
      throw Outage(cause: error.description)
    }
  }

  /// Runs the transaction up to its commit. If a pooled connection turns out to be dead, it starts over on a new one.
  private func work<Value>(_ opening: [String], _ body: (any SQLConnection) throws -> Value) throws -> (
    PostgreSQLConnection, Value
  ) {
    func work(on connection: PostgreSQLConnection) throws -> (PostgreSQLConnection, Value) {
      do {
        for statement in opening { connection.session.queue(statement) }
        let value: Value = try body(connection)
        // Find a dead connection now, while a retry is safe. If the commit found it, its outcome would be unknown.
        if connection.session.isIdle { try connection.session.flush() }
        return (connection, value)
      } catch {
        giveBack(connection)
        throw error
      }
    }
    if let connection = idle.withLock({ $0.popLast() }) {
      do {
        return try work(on: connection)
      } catch let error as PostgreSQLError where error.isDisconnection {
        idle.withLock { $0 = [] }
      }
    }
    return try work(on: PostgreSQLConnection(to: address))
  }

  private func giveBack(_ connection: PostgreSQLConnection) {
    connection.session.dropQueued()
    if !connection.session.isIdle { try? connection.session.execute("ROLLBACK") }
    if connection.session.isIdle { idle.withLock { $0.append(connection) } }
  }
}
