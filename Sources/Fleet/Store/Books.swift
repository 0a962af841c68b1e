import PostgreSQL

/// The backend's data, for any thread.
public final class Books: Sendable {
  let engine: any Engine

  /// `location` is a PostgreSQL URL or the path of an SQLite file.
  public init(at location: String, create: Bool, isServer: Bool = false) throws {
    // A mistyped URL must not become the name of a file, or be shown as one.
    if location.contains(":/") || location.contains("password=") {
      engine = try PostgreSQLEngine(address: Address(parsing: location), create: create)
    } else {
      engine = try SQLiteEngine(path: location, create: create, isServer: isServer)
    }
  }

  /// `body` may run more than once, so it must change nothing but the store.
  func transaction<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    try engine.transaction { [action = AdminAction.current] database in
      let store = SQLStore(database: database)
      let value: Value = try body(store)
      try action.map(store.record)
      return value
    }
  }

  /// A transaction that may leave pushes, of which the servers hear once they are on disk.
  func pushing<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    let value: Value = try transaction(body)
    engine.ring()
    return value
  }

  func snapshot<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    try engine.snapshot { try body(SQLStore(database: $0)) }
  }
}
