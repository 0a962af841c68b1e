import ThumblatchModel

/// The log for a spreadsheet: RFC 4180 in UTF-8, with no cell that it would run or take for a number.
public struct AuditCSV: Sendable {
  private let columns: [String]

  public init(withNames: Bool) {
    columns = [
      "sequence", "time", "event", "operator", "operator_name", "method", "subject", "subject_name", "user",
      "item", "purpose", "detail", "previous", "hash", "repeats",
    ].filter { withNames || !$0.hasSuffix("_name") }
  }

  /// Without the byte order mark, Excel reads the file in the system's legacy encoding.
  public var heading: String { "\u{FEFF}" + columns.joined(separator: ",") + "\r\n" }

  public func row(_ members: [String: AuditEntry.Value]) -> String {
    let cells: [String] = columns.map { column in
      switch members[column] {
      case .text(let text): Self.cell(text)
      case .number(let number): String(number)
      case nil: ""
      }
    }
    return cells.joined(separator: ",") + "\r\n"
  }

  /// Whether a spreadsheet could take the word for part of a number, a date, a time or a truth value.
  private static func isPartOfValue(_ word: Substring) -> Bool {
    let months: [String] = [
      "january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
      "november", "december",
    ]
    return ["e", "am", "pm", "true", "false"].contains(word)
      || (word.count >= 3 && months.contains { $0.hasPrefix(word) })
  }

  /// An apostrophe keeps text as text. It works on scalars, as a combining mark must not hide a quote.
  public static func cell(_ text: String) -> String {
    let scalars: [Unicode.Scalar] = Array(text.printable.unicodeScalars)
    guard let first = scalars.first else { return "" }
    let isWord: Bool = text.lowercased().split { !$0.isLetter }.contains { !isPartOfValue($0) }
    let beginsPlainly: Bool = first.properties.isAlphabetic || ("0"..."9").contains(first)
    var cell: String.UnicodeScalarView = (isWord && beginsPlainly ? "\"" : "\"'").unicodeScalars
    for (index, scalar) in scalars.enumerated() {
      cell.append(contentsOf: scalar == "\"" ? [scalar, scalar] : [scalar])
      // Where the list separator is the semicolon, a spreadsheet starts a cell at each, even inside these quotes.
      if scalar == ";", let next = scalars[(index + 1)...].first(where: { !$0.properties.isWhitespace }),
        "=+-@\"".unicodeScalars.contains(next)
      {
        cell.append("'")
      }
    }
    return String(cell) + "\""
  }
}
