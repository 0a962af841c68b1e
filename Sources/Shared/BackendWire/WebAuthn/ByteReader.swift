import ThumblatchModel

/// Reads untrusted bytes from the front, and throws instead of running past their end.
struct ByteReader {
  private(set) var rest: ArraySlice<UInt8>
  /// What the bytes are called in errors.
  private let part: String

  init(_ bytes: Bytes, as part: String) {
    rest = bytes[...]
    self.part = part
  }

  func malformed(_ problem: String) -> WebAuthnError { .malformed(part, problem: problem) }

  mutating func take(_ count: some BinaryInteger) throws(WebAuthnError) -> Bytes {
    guard count <= rest.count else { throw malformed("is cut short") }
    defer { rest = rest.dropFirst(Int(count)) }
    return Bytes(rest.prefix(Int(count)))
  }

  /// A big-endian number.
  mutating func number<Number: FixedWidthInteger & UnsignedInteger>(
    _ type: Number.Type = Number.self
  ) throws(WebAuthnError) -> Number {
    try take(Number.bitWidth / 8).reduce(0) { $0 << 8 | Number($1) }
  }

  func finish() throws(WebAuthnError) {
    guard rest.isEmpty else { throw malformed("has trailing bytes") }
  }
}
