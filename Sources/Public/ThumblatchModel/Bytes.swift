import FoundationEssentials

public typealias Bytes = [UInt8]

extension [UInt8] {
  public var hex: String {
    let digits: Bytes = Array("0123456789abcdef".utf8)
    return String(decoding: flatMap { [digits[Int($0 >> 4)], digits[Int($0 & 15)]] }, as: UTF8.self)
  }

  public init?(hex: String) {
    let digits: [Int?] = hex.utf8.map { Character(Unicode.Scalar($0)).hexDigitValue }
    guard digits.count.isMultiple(of: 2) else { return nil }
    self = []
    for index in stride(from: 0, to: digits.count, by: 2) {
      guard let high = digits[index], let low = digits[index + 1] else { return nil }
      append(UInt8(high << 4 | low))
    }
  }

  public var base64: String { Data(self).base64EncodedString() }

  /// The URL-safe alphabet, without padding.
  public var base64URL: String {
    let text: Bytes = base64.utf8.compactMap { byte in
      switch byte {
      case UInt8(ascii: "+"): UInt8(ascii: "-")
      case UInt8(ascii: "/"): UInt8(ascii: "_")
      case UInt8(ascii: "="): nil
      default: byte
      }
    }
    return String(decoding: text, as: UTF8.self)
  }

  /// Accepts either alphabet, padded or not.
  public init?(base64: String) {
    var text: Bytes = base64.utf8.map { byte in
      switch byte {
      case UInt8(ascii: "-"): UInt8(ascii: "+")
      case UInt8(ascii: "_"): UInt8(ascii: "/")
      default: byte
      }
    }
    text += repeatElement(UInt8(ascii: "="), count: (4 - text.count % 4) % 4)
    guard let data = Data(base64Encoded: Data(text)) else { return nil }
    self.init(data)
  }

  public init(bigEndian value: some FixedWidthInteger) {
    self = Swift.withUnsafeBytes(of: value.bigEndian) { Bytes($0) }
  }

  /// Each text's UTF-8 with its length before it as four big-endian bytes, so that no two lists give
  /// the same bytes.
  public init(framing texts: [String]) {
    self = texts.flatMap { Bytes(bigEndian: UInt32(clamping: $0.utf8.count)) + $0.utf8 }
  }
}
