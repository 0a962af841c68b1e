import ThumblatchModel

/// The part of CBOR (RFC 8949) that WebAuthn uses: no tags, no floats and no indefinite lengths.
public enum CBOR: Hashable, Sendable {
  case integer(Int64)
  case bytes(Bytes)
  case text(String)
  case array([CBOR])
  case map([CBOR: CBOR])
  case bool(Bool)
  case null

  private static let deepest: Int = 8

  /// CTAP2's canonical form: shortest numbers, and keys in the order of their encodings.
  public var encoded: Bytes {
    switch self {
    case .integer(let number): number < 0 ? Self.head(1, ~number) : Self.head(0, number)
    case .bytes(let bytes): Self.head(2, bytes.count) + bytes
    case .text(let text): Self.head(3, text.utf8.count) + text.utf8
    case .array(let items): Self.head(4, items.count) + items.flatMap(\.encoded)
    case .map(let members):
      Self.head(5, members.count)
        + members.map { $0.key.encoded + $0.value.encoded }.sorted { $0.lexicographicallyPrecedes($1) }
        .joined()
    case .bool(let truth): [truth ? 0xf5 : 0xf4]
    case .null: [0xf6]
    }
  }

  private static func head(_ major: UInt8, _ value: some BinaryInteger) -> Bytes {
    let type: UInt8 = major << 5
    if value < 24 { return [type | UInt8(value)] }
    if let byte = UInt8(exactly: value) { return [type | 24, byte] }
    if let short = UInt16(exactly: value) { return [type | 25] + Bytes(bigEndian: short) }
    if let word = UInt32(exactly: value) { return [type | 26] + Bytes(bigEndian: word) }
    return [type | 27] + Bytes(bigEndian: UInt64(value))
  }

  /// Reads exactly one value. Repeated keys, padded numbers and deep nesting are refused.
  public init(parsing bytes: Bytes, as part: String) throws(WebAuthnError) {
    var reader = ByteReader(bytes, as: part)
    try self.init(from: &reader)
    try reader.finish()
  }

  init(from reader: inout ByteReader, depth: Int = 0) throws(WebAuthnError) {
    guard depth <= Self.deepest else { throw reader.malformed("is nested too deeply") }
    let first: UInt8 = try reader.number()
    switch first {
    case 0xf4, 0xf5: self = .bool(first == 0xf5)
    case 0xf6: self = .null
    case 0xc0...: throw reader.malformed("holds a CBOR tag, float or unknown simple value")
    default:
      let argument: Int64 = try Self.argument(first & 31, from: &reader)
      self = try Self.item(major: first >> 5, argument, from: &reader, depth: depth)
    }
  }

  private static func argument(_ size: UInt8, from reader: inout ByteReader) throws(WebAuthnError) -> Int64 {
    let (value, least): (UInt64, UInt64) =
      switch size {
      case ..<24: (UInt64(size), 0)
      case 24: (UInt64(try reader.number(UInt8.self)), 24)
      case 25: (UInt64(try reader.number(UInt16.self)), 1 << 8)
      case 26: (UInt64(try reader.number(UInt32.self)), 1 << 16)
      case 27: (try reader.number(UInt64.self), 1 << 32)
      default: throw reader.malformed("holds an indefinite or reserved CBOR length")
      }
    guard value >= least else { throw reader.malformed("holds a number that is not in its shortest form") }
    guard let argument = Int64(exactly: value) else { throw reader.malformed("holds too large a number") }
    return argument
  }

  // Nothing is reserved for a claimed count: each item uses up input, so the input bounds the work.
  private static func item(
    major: UInt8, _ argument: Int64, from reader: inout ByteReader, depth: Int
  ) throws(WebAuthnError) -> CBOR {
    switch major {
    case 0: return .integer(argument)
    case 1: return .integer(~argument)
    case 2: return .bytes(try reader.take(argument))
    case 3:
      guard let text = String(validating: try reader.take(argument), as: UTF8.self) else {
        throw reader.malformed("holds text that is not UTF-8")
      }
      return .text(text)
    case 4:
      var items: [CBOR] = []
      for _ in 0..<argument { items.append(try CBOR(from: &reader, depth: depth + 1)) }
      return .array(items)
    default:
      var members: [CBOR: CBOR] = [:]
      for _ in 0..<argument {
        let key = try CBOR(from: &reader, depth: depth + 1)
        guard members.updateValue(try CBOR(from: &reader, depth: depth + 1), forKey: key) == nil else {
          throw reader.malformed("repeats a key")
        }
      }
      return .map(members)
    }
  }
}
