import FoundationEssentials

/// Bytes that are never printed and are compared in constant time.
///
/// `CWipingHeap` zeroes them, and every copy, when they are freed.
public struct Secret: Sendable, Equatable, Codable, CustomStringConvertible, CustomReflectable {
  public let bytes: Bytes

  public init(_ bytes: Bytes) { self.bytes = bytes }
  public init(text: String) { bytes = Array(text.utf8) }

  /// The bytes as UTF-8, for a token or password on its way into a message.
  public var text: String { String(decoding: bytes, as: UTF8.self) }

  public var description: String { "<secret>" }
  public var customMirror: Mirror { Mirror(self, children: []) }

  public static func == (left: Secret, right: Secret) -> Bool {
    left.bytes.count == right.bytes.count
      && zip(left.bytes, right.bytes).reduce(0) { $0 | ($1.0 ^ $1.1) } == 0
  }

  public init(from decoder: any Decoder) throws {
    bytes = Bytes(try decoder.singleValueContainer().decode(Data.self))
  }

  public func encode(to encoder: any Encoder) throws {
    var container = encoder.singleValueContainer()
    try container.encode(Data(bytes))
  }
}
