import FoundationEssentials
import ThumblatchModel

/// JSON of any shape, which says all that its text said. People confirm what they are shown of it, so it is
/// not `Decodable`: a decoder drops members and digits without a word.
public enum JSONValue: Encodable, Equatable, Sendable {
  case null
  case bool(Bool)
  case number(Decimal)
  case string(String)
  case array([JSONValue])
  case object([String: JSONValue])

  /// Refuses a name that is repeated, also in another Unicode spelling, and a number that would be rounded.
  public init(_ text: JSONText) throws(JSONError) {
    if text.isObject {
      self = .object(try Self.members(of: text))
    } else if text.isArray {
      self = .array(try text.elements().map(JSONValue.init))
    } else if text.isString {
      self = .string(try text.decode())
    } else {
      self = try Self.literal(text)
    }
  }

  /// Of a text that must be an object.
  public static func members(of text: JSONText) throws(JSONError) -> [String: JSONValue] {
    guard text.isObject else { throw .malformed("is not a JSON object") }
    var members: [String: JSONValue] = [:]
    for (name, value) in try text.members() {
      guard members.updateValue(try JSONValue(value), forKey: name) == nil else { throw .repeated(name) }
    }
    return members
  }

  private static func literal(_ text: JSONText) throws(JSONError) -> JSONValue {
    let word = String(decoding: text.bytes, as: UTF8.self)
    if word == "null" { return .null }
    if let flag = Bool(word) { return .bool(flag) }
    if let whole = Int(word), String(whole) == word { return .number(Decimal(whole)) }
    guard let written = Digits(word), let number = try? text.decode(Decimal.self),
      Digits(number.description) == written
    else { throw .malformed("has a number that cannot be shown exactly") }
    return .number(number)
  }

  public func encode(to encoder: any Encoder) throws {
    var value = encoder.singleValueContainer()
    switch self {
    case .null: try value.encodeNil()
    case .bool(let flag): try value.encode(flag)
    case .number(let number): try value.encode(number)
    case .string(let text): try value.encode(text)
    case .array(let elements): try value.encode(elements)
    case .object(let members): try value.encode(members)
    }
  }

  /// Compact JSON with sorted keys.
  public func text() throws -> String { try JSON.text(self) }
}

extension [String: JSONValue] {
  func string(_ name: String) throws(JSONError) -> String {
    guard case .string(let text) = self[name] else { throw fault(in: name) }
    return text
  }

  func object(_ name: String) throws(JSONError) -> [String: JSONValue] {
    guard case .object(let members) = self[name] else { throw fault(in: name) }
    return members
  }

  private func fault(in name: String) -> JSONError {
    .member(name, problem: self[name] == nil ? "is missing" : "has the wrong type")
  }
}

/// A number's size in one spelling: `significant`, times ten to the power of `exponent`.
private struct Digits: Equatable {
  let significant: [UInt8]
  let exponent: Int

  init?(_ number: String) {
    let halves: [Substring] = number.lowercased().trimmingPrefix("-").split(separator: "e")
    guard let mantissa = halves.first, let power = halves.count == 2 ? Int16(halves[1]) : 0 else {
      return nil
    }
    let decimals: Int = mantissa.utf8.drop { $0 != UInt8(ascii: ".") }.dropFirst().count
    let digits: [UInt8] = mantissa.utf8.filter { $0 != UInt8(ascii: ".") }
    let zeros: Int = digits.reversed().prefix { $0 == UInt8(ascii: "0") }.count
    significant = Array(digits.dropLast(zeros).drop { $0 == UInt8(ascii: "0") })
    exponent = significant.isEmpty ? 0 : Int(power) - decimals + zeros
  }
}
