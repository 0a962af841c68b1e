import PostgreSQL

/// The backend's SQLite or PostgreSQL database. Any thread may open a transaction on it, and gets a `Store`.
public final class BackendDatabase: Sendable {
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
  func transaction<Value: Sendable>(_ body: @Sendable (Store) throws -> Value) throws -> Value {
    try engine.transaction { [command = AdminAction.current, admit = AdminAction.admitting] sql in
      let store = Store(sql: sql)
      let action: AdminAction? = try admit?(store) ?? command
      let value: Value = try body(store)
      try action.map(store.administrators.record)
      return value
    }
  }

  /// A transaction that may queue pushes. After the commit, it signals the running servers to send them.
  func pushing<Value: Sendable>(_ body: @Sendable (Store) throws -> Value) throws -> Value {
    let value: Value = try transaction(body)
    engine.signalPushes()
    return value
  }

  /// Reads one consistent state of the data, and holds up no other process.
  func snapshot<Value: Sendable>(_ body: @Sendable (Store) throws -> Value) throws -> Value {
    try engine.snapshot { try body(Store(sql: $0)) }
  }
}
