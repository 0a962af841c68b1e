import FoundationEssentials
import ThumblatchModel

/// One member of a message, as Varlink describes it.
public struct Member: Sendable {
  public let name: String
  public let type: WireType

  /// The members of a struct, found by letting it decode itself from a decoder that takes notes.
  public static func all(of type: (some Decodable).Type) throws -> [Member] {
    let notes = Notes()
    _ = try type.init(from: notes)
    return notes.members
  }
}

public indirect enum WireType: Sendable {
  case bool, int, float, string, bytes
  /// A string on the wire: Varlink's own enums cannot hold a hyphen.
  case keyword(choices: String)
  case optional(WireType)
  case array(WireType)
  case map(WireType)
  case structure(String, [Member])

  var spelled: String {
    switch self {
    case .bool: "bool"
    case .int: "int"
    case .float: "float"
    case .string, .bytes, .keyword: "string"
    case .optional(let type): "?\(type.spelled)"
    case .array(let type): "[]\(type.spelled)"
    case .map(let type): "[string]\(type.spelled)"
    case .structure(let name, _): name
    }
  }

  /// What a caller should have sent.
  public var expectation: String {
    switch self {
    case .bool: "true or false"
    case .int: "a whole number"
    case .float: "a number"
    case .string: "a string"
    case .bytes: "base64"
    case .keyword(let choices): choices
    case .optional(let type): type.expectation
    case .array: "an array"
    case .map, .structure: "an object"
    }
  }

  var orNull: WireType {
    if case .optional = self { self } else { .optional(self) }
  }

  func collectStructures(into types: inout [String: [Member]]) {
    switch self {
    case .bool, .int, .float, .string, .bytes, .keyword: break
    case .optional(let type), .array(let type), .map(let type): type.collectStructures(into: &types)
    case .structure(let name, let members):
      types[name] = members
      for member in members { member.type.collectStructures(into: &types) }
    }
  }
}

/// A type that is not a struct of members: its description, and any value of it.
private protocol Leaf {
  static func describe() throws -> (type: WireType, sample: Any)
}

private func wireType(of type: (some Decodable).Type) throws -> (type: WireType, sample: Any) {
  if let leaf = type as? any Leaf.Type { return try leaf.describe() }
  if let keyword = type as? any Keyword.Type { return keyword.describeKeyword() }
  let notes = Notes()
  let sample: Any = try type.init(from: notes)
  return (.structure(String(describing: type), notes.members), sample)
}

extension Keyword {
  fileprivate static func describeKeyword() -> (type: WireType, sample: Any) {
    (.keyword(choices: choices), allCases.first as Any)
  }
}

extension Bool: Leaf {
  fileprivate static func describe() -> (type: WireType, sample: Any) { (.bool, false) }
}
extension Int: Leaf {
  fileprivate static func describe() -> (type: WireType, sample: Any) { (.int, 0) }
}
extension Int64: Leaf {
  fileprivate static func describe() -> (type: WireType, sample: Any) { (.int, Int64(0)) }
}
extension Double: Leaf {
  fileprivate static func describe() -> (type: WireType, sample: Any) { (.float, 0.0) }
}
extension String: Leaf {
  fileprivate static func describe() -> (type: WireType, sample: Any) { (.string, "") }
}
extension Data: Leaf {
  fileprivate static func describe() -> (type: WireType, sample: Any) { (.bytes, Data()) }
}
extension Array: Leaf where Element: Decodable {
  fileprivate static func describe() throws -> (type: WireType, sample: Any) {
    (.array(try wireType(of: Element.self).type), Self())
  }
}
extension Dictionary: Leaf where Key == String, Value: Decodable {
  fileprivate static func describe() throws -> (type: WireType, sample: Any) {
    (.map(try wireType(of: Value.self).type), Self())
  }
}

private struct NotAPlainStruct: Error {}

private final class Notes: Decoder {
  var members: [Member] = []
  let codingPath: [any CodingKey] = []
  let userInfo: [CodingUserInfoKey: Any] = [:]

  func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedDecodingContainer<Key> {
    KeyedDecodingContainer(Members<Key>(notes: self))
  }
  func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw NotAPlainStruct() }
  func singleValueContainer() throws -> any SingleValueDecodingContainer { throw NotAPlainStruct() }
}

private final class Members<Key: CodingKey>: KeyedDecodingContainerProtocol {
  let notes: Notes
  let codingPath: [any CodingKey] = []
  let allKeys: [Key] = []
  /// `decodeIfPresent` asks for null first, and `decode` never does.
  private var optionalKey: String?

  init(notes: Notes) { self.notes = notes }

  func contains(_ key: Key) -> Bool { true }

  func decodeNil(forKey key: Key) -> Bool {
    optionalKey = key.stringValue
    return false
  }

  func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value {
    let (wire, sample) = try wireType(of: type)
    notes.members.append(
      Member(name: key.stringValue.snakeCased, type: optionalKey == key.stringValue ? wire.orNull : wire))
    guard let value = sample as? Value else { throw NotAPlainStruct() }
    return value
  }

  func nestedContainer<Nested>(keyedBy type: Nested.Type, forKey key: Key) throws -> KeyedDecodingContainer<
    Nested
  > {
    throw NotAPlainStruct()
  }
  func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
    throw NotAPlainStruct()
  }
  func superDecoder() throws -> any Decoder { throw NotAPlainStruct() }
  func superDecoder(forKey key: Key) throws -> any Decoder { throw NotAPlainStruct() }
}
