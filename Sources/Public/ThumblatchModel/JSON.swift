import FoundationEssentials

/// The one way in and out of JSON, so that every parser has the same guards.
public enum JSON {
  /// How Swift's property names appear in the text.
  public enum Keys: Sendable {
    case asWritten, snakeCase
  }

  /// Compact, with sorted keys.
  public static func encode(_ value: some Encodable, keys: Keys = .asWritten) throws -> Bytes {
    let encoder = JSONEncoder()
    encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
    if keys == .snakeCase { encoder.keyEncodingStrategy = .convertToSnakeCase }
    return Bytes(try encoder.encode(value))
  }

  public static func text(_ value: some Encodable, keys: Keys = .asWritten) throws -> String {
    String(decoding: try encode(value, keys: keys), as: UTF8.self)
  }

  /// Decodes UTF-8 text from any source. The error names the member at fault and never repeats a value.
  public static func decode<Value: Decodable>(
    _ type: Value.Type = Value.self, from bytes: Bytes, keys: Keys = .asWritten
  ) throws(JSONError) -> Value {
    try screen(bytes)
    let decoder = JSONDecoder()
    if keys == .snakeCase { decoder.keyDecodingStrategy = .convertFromSnakeCase }
    do {
      return try decoder.decode(type, from: Data(bytes))
    } catch {
      throw JSONError(error, keys: keys)
    }
  }

  /// Bounds the nesting, and refuses the malformed strings that JSONDecoder only meets lazily.
  private static func screen(_ bytes: Bytes) throws(JSONError) {
    guard String(validating: bytes, as: UTF8.self) != nil else { throw .malformed("is not UTF-8") }
    var depth: Int = 0
    var inString: Bool = false
    var escaped: Bool = false
    for byte in bytes {
      if byte < 0x20, inString || byte == 0 { throw .malformed("holds an unescaped control character") }
      if escaped {
        escaped = false
      } else if inString {
        escaped = byte == UInt8(ascii: "\\")
        inString = byte != UInt8(ascii: "\"")
      } else if byte == UInt8(ascii: "\"") {
        inString = true
      } else if byte == UInt8(ascii: "{") || byte == UInt8(ascii: "[") {
        depth += 1
        guard depth <= Limits.nesting else { throw .tooDeep }
      } else if byte == UInt8(ascii: "}") || byte == UInt8(ascii: "]") {
        depth -= 1
      }
    }
  }
}

public enum JSONError: Error, Equatable, CustomStringConvertible {
  case malformed(String)
  case tooDeep
  /// The path of a member, such as `response.signature`, and what is wrong with it.
  case member(String, problem: String)

  fileprivate init(_ error: any Error, keys: JSON.Keys) {
    func member(_ path: [any CodingKey], _ problem: String) -> JSONError {
      guard !path.isEmpty else { return .malformed("is not JSON of the expected form") }
      let name: String = path.map(\.stringValue).joined(separator: ".")
      return .member(keys == .snakeCase ? name.snakeCased : name, problem: problem)
    }
    self =
      switch error as? DecodingError {
      case .keyNotFound(let key, let context): member(context.codingPath + [key], "is missing")
      case .valueNotFound(_, let context): member(context.codingPath, "is missing")
      case .typeMismatch(_, let context): member(context.codingPath, "has the wrong type")
      case .dataCorrupted(let context): member(context.codingPath, "has an invalid value")
      default: member([], "")
      }
  }

  /// Completes a sentence such as "The message …".
  public var description: String {
    switch self {
    case .malformed(let problem): problem
    case .tooDeep: "is nested deeper than the limit of \(Limits.nesting) levels"
    case .member(let path, let problem): "is invalid: \(path.quoted) \(problem)"
    }
  }
}

extension String {
  /// `retryAfter` as `retry_after`.
  public var snakeCased: String {
    reduce(into: "") { text, character in
      text += character.isUppercase ? "_\(character.lowercased())" : "\(character)"
    }
  }
}
