/// One of a fixed set of words that people type and programs exchange.
public protocol Keyword: RawRepresentable<String>, CaseIterable, Codable, Hashable, Sendable {}

extension Keyword {
  /// Reads `text` in any letter case. The error calls it `what` and lists the choices.
  public init(parsing text: String, as what: String) throws(ThumblatchError) {
    guard let value = Self(rawValue: text.trimmed.lowercased()) else {
      throw ThumblatchError(.invalidRequest, "\(text.quoted) is not a valid \(what). Use \(Self.choices).")
    }
    self = value
  }

  /// "a, b or c".
  public static var choices: String {
    let words: [String] = allCases.map(\.rawValue)
    guard words.count > 1, let last = words.last else { return words.joined() }
    return words.dropLast().joined(separator: ", ") + " or " + last
  }
}
