import ThumblatchModel

/// What was given, by an option's name without dashes ("timeout") or a positional's name ("NAME").
public struct Values: Sendable {
  var given: [String: [String]] = [:]
  /// The command's words, such as "operator add".
  public internal(set) var command: String = ""
  /// The name of its first positional.
  public internal(set) var firstPositional: String?

  public func has(_ name: String) -> Bool { given[name] != nil }

  /// Of all that was given, in order of name.
  public var names: [String] { given.keys.sorted() }

  public subscript(name: String) -> String? { given[name]?.first }

  /// Every value of a repeated option, in order.
  public func all(_ name: String) -> [String] { given[name] ?? [] }

  /// A value that must be there.
  public func required(_ name: String) throws(ThumblatchError) -> String {
    guard let value = self[name] else {
      throw ThumblatchError(.invalidRequest, "\(name == name.uppercased() ? name : "--\(name)") is missing.")
    }
    return value
  }

  /// A whole number, 1 or more.
  public func count(_ name: String) throws(ThumblatchError) -> Int? {
    guard let text = self[name] else { return nil }
    guard let number = Int(text.trimmed), number > 0 else {
      throw ThumblatchError(.invalidRequest, "--\(name) needs a whole number, 1 or more.")
    }
    return number
  }

  public func keyword<Word: Keyword>(_ name: String) throws(ThumblatchError) -> Word? {
    guard let text = self[name] else { return nil }
    return try Word(parsing: text, as: name.lowercased())
  }
}
