import ThumblatchModel

/// Reads a COSE_Key (RFC 9052): a small CBOR map whose values are scalars or lists of them.
struct COSE {
  private enum Value: Hashable {
    case number(Int)
    case bytes(Bytes)
    case text(Bytes)
    case flag(Bool)
    case list
  }

  private enum Label: Int {
    case type = 1
    case curve = -1
    case x = -2
    case y = -3
    case privateScalar = -4
  }

  private static let otherTypes: [Int: String] = [1: "OKP (Ed25519 or the like)", 3: "RSA", 4: "symmetric"]
  private static let otherCurves: [Int: String] = [2: "P-384", 3: "P-521", 8: "secp256k1"]

  private var rest: ArraySlice<UInt8>

  /// Nil if `bytes` are not a COSE_Key.
  static func key(in bytes: Bytes) throws(KeyFormatError) -> PublicKey? {
    var reader = COSE(rest: bytes[...])
    guard let map = reader.map() else { return nil }
    func member(_ label: Label) -> Value? { map[.number(label.rawValue)] }
    guard case .number(let type) = member(.type) else { return nil }
    guard member(.privateScalar) == nil else { throw .privateKey }
    guard type == 2 else { throw .otherKind(otherTypes[type] ?? "COSE key type \(type)") }
    guard case .number(let curve) = member(.curve) else { throw .damaged }
    guard curve == 1 else { throw .otherKind(otherCurves[curve] ?? "COSE curve \(curve)") }
    guard case .bytes(let x) = member(.x), x.count == 32 else { throw .damaged }
    switch member(.y) {
    case .bytes(let y) where y.count == 32: return try PublicKey(point: [4] + x + y)
    case .flag(let odd): return try PublicKey(point: [odd ? 3 : 2] + x)
    default: throw .damaged
    }
  }

  /// Nil if a label occurs twice or anything follows the map.
  private mutating func map() -> [Value: Value]? {
    guard let (major, count) = head(), major == 5 else { return nil }
    var map: [Value: Value] = [:]
    for _ in 0..<count {
      guard let label = scalar(), let value = value(), map.updateValue(value, forKey: label) == nil
      else { return nil }
    }
    return rest.isEmpty ? map : nil
  }

  private mutating func value() -> Value? {
    guard let first = rest.first, first >> 5 == 4 else { return scalar() }
    guard let (_, count) = head(), (0..<count).allSatisfy({ _ in scalar() != nil }) else { return nil }
    return .list
  }

  private mutating func scalar() -> Value? {
    switch head() {
    case (0, let number)?: .number(number)
    case (1, let number)?: .number(-1 - number)
    case (2, let count)?: take(count).map(Value.bytes)
    case (3, let count)?: take(count).map(Value.text)
    case (7, 20)?: .flag(false)
    case (7, 21)?: .flag(true)
    default: nil
    }
  }

  /// An item's major type and its argument, which in a key never needs more than two bytes.
  private mutating func head() -> (major: UInt8, argument: Int)? {
    guard let first = rest.popFirst() else { return nil }
    let short = Int(first & 31)
    if short < 24 { return (first >> 5, short) }
    guard short <= 25, let digits = take(short - 23) else { return nil }
    return (first >> 5, digits.reduce(0) { $0 << 8 | Int($1) })
  }

  private mutating func take(_ count: Int) -> Bytes? {
    guard count <= rest.count else { return nil }
    defer { rest = rest.dropFirst(count) }
    return Bytes(rest.prefix(count))
  }
}
