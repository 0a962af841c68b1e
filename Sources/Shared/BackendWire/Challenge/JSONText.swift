import ThumblatchModel

/// One JSON value as it was written. A decoder hides repeated names and rounds numbers, and this does neither.
public struct JSONText: Sendable {
  /// Without white space around it, and never empty.
  public let bytes: ArraySlice<UInt8>

  private struct Anything: Decodable {
    init(from decoder: any Decoder) {}
  }

  /// Checks the structure and the nesting. A string or a number is checked when it is read.
  public init(_ bytes: Bytes) throws(JSONError) {
    _ = try JSON.decode(Anything.self, from: bytes)
    guard let whole = JSONText(trimming: bytes[...]) else { throw .malformed("is empty") }
    self = whole
  }

  private init?(trimming slice: ArraySlice<UInt8>) {
    guard let first = slice.firstIndex(where: { $0 > 0x20 }), let last = slice.lastIndex(where: { $0 > 0x20 })
    else { return nil }
    bytes = slice[first...last]
  }

  public var isObject: Bool { bytes.first == UInt8(ascii: "{") }
  public var isArray: Bool { bytes.first == UInt8(ascii: "[") }
  public var isString: Bool { bytes.first == UInt8(ascii: "\"") }

  /// Nil if this is no object, or has no such member. Throws if it has two.
  public func member(_ name: String) throws(JSONError) -> JSONText? {
    let found: [JSONText] = try members().filter { $0.name == name }.map(\.value)
    guard found.count <= 1 else { throw .repeated(name) }
    return found.first
  }

  /// An array's first elements.
  public func elements(limit: Int = .max) -> [JSONText] { isArray ? parts(limit: limit) : [] }

  public func decode<Value: Decodable>(_ type: Value.Type = Value.self) throws(JSONError) -> Value {
    try JSON.decode(type, from: Bytes(bytes))
  }

  func members() throws(JSONError) -> [(name: String, value: JSONText)] {
    let parts: [JSONText] = isObject ? parts(limit: .max) : []
    var members: [(name: String, value: JSONText)] = []
    for index in stride(from: 1, to: parts.count, by: 2) {
      members.append((try parts[index - 1].decode(), parts[index]))
    }
    return members
  }

  /// What stands between a container's own commas and colons.
  private func parts(limit: Int) -> [JSONText] {
    var parts: [JSONText] = []
    var (start, index, depth, inString): (Int, Int, Int, Bool) = (
      bytes.startIndex + 1, bytes.startIndex + 1, 0, false
    )
    while index < bytes.endIndex, parts.count < limit {
      var endsPart: Bool = false
      switch (bytes[index], inString) {
      case (UInt8(ascii: "\""), _): inString.toggle()
      case (UInt8(ascii: "\\"), true): index += 1
      case (UInt8(ascii: "{"), false), (UInt8(ascii: "["), false): depth += 1
      case (UInt8(ascii: "}"), false), (UInt8(ascii: "]"), false): (endsPart, depth) = (depth == 0, depth - 1)
      case (UInt8(ascii: ","), false), (UInt8(ascii: ":"), false): endsPart = depth == 0
      default: break
      }
      if endsPart {
        if let part = JSONText(trimming: bytes[start..<index]) { parts.append(part) }
        start = index + 1
      }
      index += 1
    }
    return parts
  }
}

extension JSONError {
  static func repeated(_ name: String) -> JSONError {
    .malformed("has two members that are called \(name.quoted), or look the same")
  }
}
