import Synchronization

/// The backend's data, for any thread. It lends its store to one transaction at a time.
public final class Books: Sendable {
  let doorbell: Doorbell
  private let store: Mutex<any Store>

  /// Opens an SQLite file, which other processes may have open too.
  public init(path: String, create: Bool) throws {
    store = Mutex(try SQLiteStore(path: path, create: create))
    doorbell = Doorbell(path: path)
  }

  func transaction<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    try store.withLock { store in try store.transaction { try body(store) } }
  }

  /// A transaction that may leave pushes, of which the server hears once they are on disk.
  func pushing<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    let value: Value = try transaction(body)
    doorbell.ring()
    return value
  }

  func snapshot<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    try store.withLock { store in try store.snapshot { try body(store) } }
  }
}
