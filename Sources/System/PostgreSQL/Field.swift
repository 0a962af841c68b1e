import CPostgreSQL
import ThumblatchModel

/// A parameter or a column, in PostgreSQL's binary format.
public enum Field: Sendable {
  case null
  case integer(Int64)
  /// Without NUL, which PostgreSQL refuses.
  case text(String)
  case bytes(Bytes)

  private enum Kind: Oid {
    case unknown = 0
    case bytea = 17
    case int8 = 20
    case int4 = 23
    case text = 25
  }

  /// Nil for a type other than these.
  init?(type: Oid, bytes: Bytes) {
    let bits: Int64 = bytes.prefix(8).reduce(0) { $0 << 8 | Int64($1) }
    switch Kind(rawValue: type) {
    case .bytea: self = .bytes(bytes)
    case .int8: self = .integer(bits)
    case .int4: self = .integer(Int64(Int32(truncatingIfNeeded: bits)))
    case .text: self = .text(String(decoding: bytes, as: UTF8.self))
    case .unknown, nil: return nil
    }
  }

  var encoded: (type: Oid, bytes: Bytes?) {
    switch self {
    case .null: (Kind.unknown.rawValue, nil)
    case .integer(let number): (Kind.int8.rawValue, withUnsafeBytes(of: number.bigEndian) { Bytes($0) })
    case .text(let text): (Kind.text.rawValue, Bytes(text.utf8))
    case .bytes(let bytes): (Kind.bytea.rawValue, bytes)
    }
  }
}
