import ThumblatchModel

/// One line of a configuration file, without its comment. Names are in lower case.
enum Line {
  case blank
  case header(kind: String, name: String?)
  case setting(key: String, value: String)

  private static let closingQuotes: [Character: Character] = ["\"": "\"", "'": "'", "“": "”", "‘": "’"]

  init(_ raw: Substring, at place: Place) throws(ConfigurationError) {
    let text: String = raw.trimmed
    if Self.isBlank(text[...]) {
      self = .blank
    } else if text.hasPrefix("[") {
      self = try Self.header(text.dropFirst(), at: place)
    } else if let equals = text.firstIndex(of: "="), equals != text.startIndex {
      self = .setting(
        key: text[..<equals].trimmed.lowercased(),
        value: try Self.value(text[equals...].dropFirst(), at: place))
    } else {
      throw place.error("Expected \"key = value\", a [section], or a comment that starts with #.")
    }
  }

  private static func isBlank(_ text: Substring) -> Bool {
    text.first { !$0.isWhitespace }.map { $0 == "#" || $0 == ";" } ?? true
  }

  private static func header(_ text: Substring, at place: Place) throws(ConfigurationError) -> Line {
    guard let end = text.firstIndex(of: "]") else { throw place.error("The section lacks its closing ].") }
    guard isBlank(text[end...].dropFirst()) else {
      throw place.error("Only a comment may follow a section's ]. Put each key on a line of its own.")
    }
    let inside: String = text[..<end].trimmed.lowercased()
    let kind: Substring = inside.prefix { !$0.isWhitespace }
    let name: String = try value(inside.dropFirst(kind.count), at: place)
    return .header(kind: String(kind), name: name.isEmpty ? nil : name)
  }

  private static func value(_ raw: Substring, at place: Place) throws(ConfigurationError) -> String {
    let text: Substring = raw.drop(while: \.isWhitespace)
    guard let closing = text.first.flatMap({ closingQuotes[$0] }) else {
      return try unquoted(text, at: place)
    }
    let rest: Substring = text.dropFirst()
    guard let end = rest.firstIndex(of: closing) else {
      throw place.error("The value lacks its closing quote.")
    }
    guard isBlank(rest[end...].dropFirst()) else {
      throw place.error("Only a comment may follow the closing quote. Put the quotes round the whole value.")
    }
    return rest[..<end].trimmed
  }

  private static func unquoted(_ text: Substring, at place: Place) throws(ConfigurationError) -> String {
    var followsSpace: Bool = true
    for index in text.indices {
      let character: Character = text[index]
      // curl separates pins with semicolons, and a backup pin must not vanish as a comment.
      let endsValue: Bool =
        character == "#" || (character == ";" && !text[index...].dropFirst().trimmed.hasPrefix("sha256/"))
      if endsValue, followsSpace { return text[..<index].trimmed }
      guard character != "#" else {
        throw place.error("The # is ambiguous. Put a space before a comment, or quotes round the value.")
      }
      followsSpace = character.isWhitespace
    }
    return text.trimmed
  }
}
