import FoundationEssentials
import Posix
import ThumblatchModel

/// What stands after a key's `=`, and the ways to read it.
struct Value {
  let key: String
  let text: String
  let place: Place

  /// `sun_path` has 108 bytes, and the last is a NUL.
  private static let longestSocketPath: Int = 107

  /// `problem` completes a sentence that starts with the key.
  func refusal(_ problem: String) -> ThumblatchError { ThumblatchError(.invalidRequest, "\(key) \(problem)") }

  /// The entries of a list.
  var words: [String] { text.split { $0.isWhitespace || $0 == "," || $0 == ";" }.map(String.init) }

  func checkCharacters() throws {
    guard !words.isEmpty else { throw refusal("has no value. Give one, or remove the line.") }
    guard !text.unicodeScalars.contains("\u{fffd}") else {
      throw refusal(
        "holds a letter that an editor has lost. Type the value again, and save the file as UTF-8.")
    }
    guard text.allSatisfy({ $0 == "\t" || String($0).printable == String($0) }) else {
      throw refusal("holds an invisible character. Type the value again.")
    }
  }

  func flag() throws -> Bool {
    switch text.lowercased() {
    case "yes", "true", "on", "1": return true
    case "no", "false", "off", "0": return false
    default: throw notOne(of: ["yes", "no"])
    }
  }

  func keyword<Word: Keyword>(except excluded: [Word] = []) throws -> Word {
    let allowed: [Word] = Word.allCases.filter { !excluded.contains($0) }
    guard let word = allowed.first(where: { $0.rawValue == text.lowercased() }) else {
      throw notOne(of: allowed.map(\.rawValue))
    }
    return word
  }

  /// Nil for `auto`.
  func countOrAuto(in range: ClosedRange<Int>) throws -> Int? {
    text.lowercased() == "auto" ? nil : try count(in: range, or: "auto or ")
  }

  func count(in range: ClosedRange<Int>, or alternative: String = "") throws -> Int {
    guard let count = Int(text), range.contains(count) else {
      throw refusal(
        "cannot be \(text.quoted). Give \(alternative)a whole number from \(range.lowerBound) to \(range.upperBound)."
      )
    }
    return count
  }

  /// Empty for `none`.
  func list<Element>(_ read: (Value) throws -> Element) throws -> [Element] {
    text.lowercased() == "none" ? [] : try words.map { try read(Value(key: key, text: $0, place: place)) }
  }

  /// What a file of keys or certificates holds. Nil for `none`.
  func keyFile<Contents>(_ parse: (Bytes) throws -> Contents) throws -> Contents? {
    guard text.lowercased() != "none" else { return nil }
    let (path, contents) = try file()
    do { return try parse(contents) } catch { throw refusal("names \(path.quoted), which \(error).") }
  }

  func file() throws -> (path: String, contents: Bytes) {
    let path: String = try path()
    guard let contents = try Files.read(path, limit: Limits.backendReplyBytes) else {
      throw refusal("names \(path.quoted), which does not exist.")
    }
    try Exposure.check(path)
    return (path, contents)
  }

  /// Nil for `never`.
  func timer(allowsZero: Bool) throws -> Duration? {
    if text.lowercased() == "never" { return nil }
    guard text.first?.isLetter == false else {
      throw refusal("cannot be \(text.quoted). Give a time such as 5m, or \"never\" to switch it off.")
    }
    let time = try Duration(parsing: text, as: "time for \(key)")
    guard allowsZero || time > .zero else {
      throw refusal("cannot be 0. To switch it off, write \"never\".")
    }
    return time
  }

  func wait(atMost longest: Duration) throws -> Duration {
    let time = try Duration(parsing: text, as: "time for \(key)")
    guard time > .zero, time <= longest else {
      throw refusal("must be more than 0 and at most \(longest.spelled).")
    }
    return time
  }

  /// An absolute path. A relative one starts at the folder of the file that names it.
  func path() throws -> String {
    guard !text.hasPrefix("~"), !text.hasPrefix("$") else {
      throw refusal("starts with ~ or $, which are not expanded here. Write the path out.")
    }
    var path: String = text
    for base in [Files.parent(of: place.file), FileManager.default.currentDirectoryPath]
    where !path.hasPrefix("/") {
      path = "\(base)/\(path)"
    }
    return "/" + path.split(separator: "/").filter { $0 != "." }.joined(separator: "/")
  }

  func socketPath() throws -> String {
    let path: String = try path()
    guard path.utf8.count <= Self.longestSocketPath else {
      throw refusal(
        "\(path.quoted) is longer than the \(Self.longestSocketPath) bytes that a socket's path may have.")
    }
    return path
  }

  /// Nil for `*`, which is everyone.
  func users() throws -> Set<UInt32>? {
    guard text != "*" else { return nil }
    return Set(
      try words.map { name in
        guard let id = Users.id(ofUser: name) else {
          throw refusal("names \(name.quoted), who is no Unix user here. Give names, numbers, or * alone.")
        }
        return id
      })
  }

  /// The name of a member of a JSON body.
  func member(except reserved: [String]) throws -> String {
    guard text.isASCIIWord(with: "-_.") else {
      throw refusal("must be the name of a JSON member, such as recipientPhone.")
    }
    guard !reserved.contains(where: { $0.lowercased() == text.lowercased() }) else {
      throw refusal("cannot be \(text.quoted), which a payment uses for something else.")
    }
    return text
  }

  private func notOne(of choices: [String]) -> ThumblatchError {
    refusal(
      "cannot be \(text.quoted). Its values are \(choices.joined(separator: ", "))."
        + (text.suggestion(from: choices) ?? ""))
  }
}

extension StringProtocol {
  /// Whether it is one or more ASCII letters, digits and characters of `punctuation`.
  func isASCIIWord(with punctuation: String) -> Bool {
    !isEmpty && allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || punctuation.contains($0)) }
  }
}
