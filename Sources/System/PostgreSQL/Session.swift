import CPostgreSQL
import ThumblatchModel

public struct PostgreSQLError: Error, CustomStringConvertible {
  /// The SQLSTATE, or nothing if the failure is libpq's own.
  public let state: String
  /// Without the server's details, which quote rows.
  public let description: String
  /// There is no connection, or no longer.
  public let isDisconnection: Bool

  /// Another transaction was in the way: a serialization failure, a deadlock or a key that it took first.
  public var isConflict: Bool { ["40001", "40P01", "23505"].contains(state) }
  /// Waiting may help: the server is away, read-only, out of resources, or made a statement wait too long.
  public var isOutage: Bool {
    isDisconnection || ["08", "53", "57", "25006", "55P03"].contains(where: state.hasPrefix)
  }
}

/// One blocking connection, for one thread at a time.
public final class Session {
  private struct Statement: Hashable {
    let sql: String
    let types: [Oid]

    /// Hashing all of a long text would cost more than the few comparisons that this leaves.
    func hash(into hasher: inout Hasher) { hasher.combine(sql.utf8.count) }
  }

  private struct Queued {
    let statement: Statement
    let values: [Bytes?]
  }

  private let handle: OpaquePointer
  private var queued: [Queued] = []
  private var names: [Statement: String] = [:]

  /// `defaults` are libpq's parameters, which the address overrides.
  public init(to address: Address, defaults: [String: String]) throws(PostgreSQLError) {
    let pairs: [(String, String)] =
      defaults.map { ($0, $1) } + [("dbname", address.url.text), ("client_encoding", "UTF8")]
    let opened: OpaquePointer? = withPointers(to: pairs.map { Bytes($0.0.utf8) }) { keys in
      withPointers(to: pairs.map { Bytes($0.1.utf8) }) { PQconnectdbParams(keys, $0, 1) }
    }
    guard let opened, PQstatus(opened) == CONNECTION_OK else {
      defer { PQfinish(opened) }
      throw Self.failure(of: opened, nil)
    }
    handle = opened
    // Otherwise libpq prints them.
    PQsetNoticeProcessor(opened, { _, _ in }, nil)
  }

  deinit { PQfinish(handle) }

  /// Connected, and in no transaction.
  public var isIdle: Bool {
    PQtransactionStatus(handle) == PQTRANS_IDLE && PQpipelineStatus(handle) == PQ_PIPELINE_OFF
  }
  /// Readable when `takeNotifications` has something to do.
  public var socket: Int32 { PQsocket(handle) }

  /// Runs several statements that take no values, in one round trip.
  public func execute(_ script: String) throws(PostgreSQLError) {
    try flush()
    PQclear(try checked(PQexec(handle, script)))
  }

  /// Keeps a statement to travel with the next one. If it fails, that one throws and is not run.
  public func queue(_ sql: String, _ values: [Field] = []) {
    let encoded: [(type: Oid, bytes: Bytes?)] = values.map(\.encoded)
    queued.append(
      Queued(statement: Statement(sql: sql, types: encoded.map(\.type)), values: encoded.map(\.bytes)))
  }

  public func flush() throws(PostgreSQLError) { PQclear(try sendQueued()) }
  public func dropQueued() { queued = [] }

  /// Runs one statement with a value for each of `$1`, `$2`…, and returns its rows.
  public func run(_ sql: String, _ values: [Field]) throws(PostgreSQLError) -> [[Field]] {
    queue(sql, values)
    let result: OpaquePointer? = try sendQueued()
    defer { PQclear(result) }
    var rows: [[Field]] = []
    for row in 0..<PQntuples(result) {
      var fields: [Field] = []
      for column in 0..<PQnfields(result) { fields.append(try Self.field(of: result, row, column)) }
      rows.append(fields)
    }
    return rows
  }

  /// Never waits. True if any has come since the last call.
  public func takeNotifications() throws(PostgreSQLError) -> Bool {
    guard PQconsumeInput(handle) == 1 else { throw Self.failure(of: handle, nil) }
    var hasAny: Bool = false
    while let notification = PQnotifies(handle) {
      PQfreemem(notification)
      hasAny = true
    }
    return hasAny
  }

  /// Runs them in one round trip. The caller owns the last one's result.
  private func sendQueued() throws(PostgreSQLError) -> OpaquePointer? {
    guard !queued.isEmpty else { return nil }
    // Checking a kept plan can take the transaction's snapshot, which BEGIN and LOCK must not.
    var prepared: [String?] = []
    for each in queued { prepared.append(each.values.isEmpty ? nil : try prepare(each.statement)) }
    let batch: [Queued] = queued
    queued = []
    guard PQenterPipelineMode(handle) == 1, zip(batch, prepared).allSatisfy(send), PQpipelineSync(handle) == 1
    else { throw Self.failure(of: handle, nil) }
    var kept: OpaquePointer?
    var hasFailed: Bool = false
    for _ in batch {
      let result: OpaquePointer? = PQgetResult(handle)
      PQclear(hasFailed ? result : kept)
      if !hasFailed { (kept, hasFailed) = (result, !Self.isSuccess(result)) }
      // A null follows each statement's result.
      PQclear(PQgetResult(handle))
    }
    // The answer to the sync. Without it the session stays in the pipeline, and is never idle again.
    PQclear(PQgetResult(handle))
    PQexitPipelineMode(handle)
    return try checked(kept)
  }

  private func send(_ each: Queued, as name: String?) -> Bool {
    guard let name else {
      return PQsendQueryParams(handle, each.statement.sql, 0, nil, nil, nil, nil, 1) == 1
    }
    let lengths: [Int32] = each.values.map { Int32(clamping: $0?.count ?? 0) }
    let binary: [Int32] = lengths.map { _ in 1 }
    return withPointers(to: each.values) {
      PQsendQueryPrepared(handle, name, Int32(lengths.count), $0, lengths, binary, 1) == 1
    }
  }

  private static func isSuccess(_ result: OpaquePointer?) -> Bool {
    [PGRES_COMMAND_OK, PGRES_TUPLES_OK].contains(PQresultStatus(result))
  }

  private func prepare(_ statement: Statement) throws(PostgreSQLError) -> String {
    if let name = names[statement] { return name }
    let name: String = "s\(names.count)"
    PQclear(
      try checked(PQprepare(handle, name, statement.sql, Int32(statement.types.count), statement.types)))
    names[statement] = name
    return name
  }

  private func checked(_ result: OpaquePointer?) throws(PostgreSQLError) -> OpaquePointer? {
    if Self.isSuccess(result) { return result }
    defer { PQclear(result) }
    throw Self.failure(of: handle, result)
  }

  private static func field(of result: OpaquePointer?, _ row: Int32, _ column: Int32) throws(PostgreSQLError)
    -> Field
  {
    guard PQgetisnull(result, row, column) == 0 else { return .null }
    let bytes = Bytes(
      UnsafeRawBufferPointer(
        start: PQgetvalue(result, row, column), count: Int(PQgetlength(result, row, column))))
    guard let field = Field(type: PQftype(result, column), bytes: bytes) else {
      throw PostgreSQLError(
        state: "", description: "column \(column) has an unknown type", isDisconnection: false)
    }
    return field
  }

  private static func failure(of handle: OpaquePointer?, _ result: OpaquePointer?) -> PostgreSQLError {
    func part(_ code: Unicode.Scalar) -> String? {
      PQresultErrorField(result, Int32(code.value)).map { String(cString: $0) }
    }
    // After a write that failed, libpq reports an error of its own while its status is still good.
    let message: String = part("M") ?? String(cString: PQerrorMessage(handle))
    return PostgreSQLError(
      state: part("C") ?? "",
      description: message.split(whereSeparator: \.isWhitespace).joined(separator: " "),
      isDisconnection: part("C") == nil || PQstatus(handle) != CONNECTION_OK)
  }
}

/// Lends a copy of each value with a NUL after it, in a list that ends with a null pointer.
private func withPointers<Value>(to values: [Bytes?], _ body: ([UnsafePointer<CChar>?]) -> Value) -> Value {
  var joined: Bytes = []
  var offsets: [Int?] = []
  for value in values {
    offsets.append(value == nil ? nil : joined.count)
    joined += value ?? []
    joined.append(0)
  }
  return joined.withUnsafeBytes { buffer in
    let start: UnsafePointer<CChar>? = buffer.baseAddress?.assumingMemoryBound(to: CChar.self)
    return body(offsets.map { offset in offset.flatMap { start?.advanced(by: $0) } } + [nil])
  }
}
