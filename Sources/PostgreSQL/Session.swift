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
  }

  private let handle: OpaquePointer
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
  public var isIdle: Bool { PQtransactionStatus(handle) == PQTRANS_IDLE }
  /// Readable when `takeNotifications` has something to do.
  public var socket: Int32 { PQsocket(handle) }

  /// Runs several statements that take no values, in one round trip.
  public func execute(_ script: String) throws(PostgreSQLError) {
    PQclear(try checked(PQexec(handle, script)))
  }

  /// Runs one statement with a value for each of `$1`, `$2`…, and returns its rows.
  public func run(_ sql: String, _ values: [Field]) throws(PostgreSQLError) -> [[Field]] {
    let encoded: [(type: Oid, bytes: Bytes?)] = values.map(\.encoded)
    let name: String = try prepare(Statement(sql: sql, types: encoded.map(\.type)))
    let lengths: [Int32] = encoded.map { Int32(clamping: $0.bytes?.count ?? 0) }
    let binary: [Int32] = values.map { _ in 1 }
    let result: OpaquePointer? = try checked(
      withPointers(to: encoded.map(\.bytes)) {
        PQexecPrepared(handle, name, Int32(values.count), $0, lengths, binary, 1)
      })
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

  private func prepare(_ statement: Statement) throws(PostgreSQLError) -> String {
    if let name = names[statement] { return name }
    let name: String = "s\(names.count)"
    PQclear(
      try checked(PQprepare(handle, name, statement.sql, Int32(statement.types.count), statement.types)))
    names[statement] = name
    return name
  }

  private func checked(_ result: OpaquePointer?) throws(PostgreSQLError) -> OpaquePointer? {
    if [PGRES_COMMAND_OK, PGRES_TUPLES_OK].contains(PQresultStatus(result)) { return result }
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
