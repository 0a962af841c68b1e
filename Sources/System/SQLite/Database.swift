import CSQLite
import Glibc
import ThumblatchModel

public struct SQLiteError: Error, CustomStringConvertible {
  /// SQLite's extended result code. Its low byte is the primary one.
  public let code: Int32
  public let description: String
  /// The `errno` behind an I/O error.
  var systemCode: Int32 = 0

  /// The file is not a database, or its structure or schema is broken.
  public var isDamage: Bool { [SQLITE_CORRUPT, SQLITE_NOTADB, SQLITE_ERROR].contains(code & 0xff) }
  /// SQLite itself says so only of ENOSPC at a write, not of a quota or of ENOSPC at a sync.
  public var isDiskFull: Bool { code == SQLITE_FULL || [ENOSPC, EDQUOT].contains(systemCode) }
  public var isBusy: Bool { code & 0xff == SQLITE_BUSY }
}

/// One connection, for one thread at a time. Statements are literals, so text can only enter as a value.
public final class Database {
  private let handle: OpaquePointer
  private var statements: [String: OpaquePointer] = [:]

  public init(path: String, create: Bool) throws(SQLiteError) { handle = try Self.open(path, create: create) }

  /// A connection that keeps every other one out from its first read on. Its write-ahead log needs no mapped memory,
  /// where a failing disk would raise a signal, and closing it writes nothing.
  public init(soleUserOf path: String, create: Bool) throws(SQLiteError) {
    var opened: OpaquePointer = try Self.open(path, create: create)
    if sqlite3_db_readonly(opened, "main") == 1 {
      // A file that cannot be written cannot be locked for writing either.
      sqlite3_close(opened)
      opened = try Self.open(path, create: false, fileSystem: "unix-none")
    }
    handle = opened
    try check(sqlite_keep_log_on_close(handle))
    try execute("PRAGMA locking_mode = EXCLUSIVE")
  }

  private static func open(_ path: String, create: Bool, fileSystem: String = "unix") throws(SQLiteError)
    -> OpaquePointer
  {
    var opened: OpaquePointer?
    let flags: Int32 = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0)
    let code: Int32 = sqlite3_open_v2(path, &opened, flags, fileSystem)
    guard code == SQLITE_OK, let opened else {
      sqlite3_close(opened)
      throw SQLiteError(code: code, description: String(cString: sqlite3_errstr(code)))
    }
    return opened
  }

  deinit {
    for statement in statements.values { sqlite3_finalize(statement) }
    sqlite3_close(handle)
  }

  /// The file was renamed, removed or replaced since it was opened.
  public var hasMoved: Bool {
    var moved: Int32 = 0
    return sqlite3_file_control(handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK && moved != 0
  }

  /// Runs several statements that take no values.
  public func execute(_ script: StaticString) throws(SQLiteError) {
    try check(sqlite3_exec(handle, script.description, nil, nil, nil))
  }

  /// Runs one statement with a value for each `?`, and returns its rows.
  @discardableResult
  public func run(_ sql: StaticString, _ values: any SQLValue...) throws(SQLiteError) -> [Row] {
    try run(sql, values: values)
  }

  public func run(_ sql: StaticString, values: [any SQLValue]) throws(SQLiteError) -> [Row] {
    let statement: OpaquePointer? = try prepare(sql.description)
    defer {
      sqlite3_reset(statement)
      sqlite3_clear_bindings(statement)
    }
    for (index, value) in zip(Int32(1)..., values) { try check(bind(value.cell, to: statement, at: index)) }
    var rows: [Row] = []
    while true {
      guard try check(sqlite3_step(statement)) == SQLITE_ROW else { return rows }
      rows.append(Row(cells: (0..<sqlite3_column_count(statement)).map { cell(of: statement, at: $0) }))
    }
  }

  /// Commits what `body` did, or none of it if it throws.
  public func transaction<Value>(_ body: () throws -> Value) throws -> Value {
    try run("BEGIN IMMEDIATE")
    do {
      let value: Value = try body()
      try run("COMMIT")
      return value
    } catch {
      // SQLite has already rolled back after some errors, and then this fails harmlessly.
      _ = try? run("ROLLBACK")
      throw error
    }
  }

  private func prepare(_ sql: String) throws(SQLiteError) -> OpaquePointer? {
    if let statement = statements[sql] { return statement }
    var statement: OpaquePointer?
    try check(sqlite3_prepare_v2(handle, sql, -1, &statement, nil))
    statements[sql] = statement
    return statement
  }

  private func bind(_ cell: Cell, to statement: OpaquePointer?, at index: Int32) -> Int32 {
    let transient = unsafeBitCast(-1, to: sqlite3_destructor_type.self)
    return switch cell {
    case .null: sqlite3_bind_null(statement, index)
    case .integer(let number): sqlite3_bind_int64(statement, index, number)
    case .text(let text):
      sqlite3_bind_text64(statement, index, text, UInt64(text.utf8.count), transient, UInt8(SQLITE_UTF8))
    case .blob([]): sqlite3_bind_zeroblob(statement, index, 0)
    case .blob(let bytes): sqlite3_bind_blob64(statement, index, bytes, UInt64(bytes.count), transient)
    }
  }

  private func cell(of statement: OpaquePointer?, at index: Int32) -> Cell {
    func bytes() -> Bytes {
      let start: UnsafeRawPointer? = sqlite3_column_blob(statement, index)
      return Bytes(
        UnsafeRawBufferPointer(
          start: start, count: start == nil ? 0 : Int(sqlite3_column_bytes(statement, index))))
    }
    return switch sqlite3_column_type(statement, index) {
    case SQLITE_INTEGER: .integer(sqlite3_column_int64(statement, index))
    case SQLITE_TEXT: .text(String(decoding: bytes(), as: UTF8.self))
    case SQLITE_BLOB: .blob(bytes())
    default: .null
    }
  }

  /// Makes one call to SQLite, and returns its result unless that is an error.
  @discardableResult
  private func check(_ call: @autoclosure () -> Int32) throws(SQLiteError) -> Int32 {
    errno = 0
    let (code, systemCode): (Int32, Int32) = (call(), errno)
    guard ![SQLITE_OK, SQLITE_ROW, SQLITE_DONE].contains(code) else { return code }
    // SQLite reports a read that fails in one of these ways as a corrupt database, though the next read may succeed.
    guard ![EIO, ENXIO, ERANGE].contains(systemCode) else {
      throw SQLiteError(code: SQLITE_IOERR, description: "disk I/O error", systemCode: systemCode)
    }
    throw SQLiteError(
      code: sqlite3_extended_errcode(handle), description: String(cString: sqlite3_errmsg(handle)),
      systemCode: code & 0xff == SQLITE_IOERR ? systemCode : 0)
  }
}
