import Posix
import ThumblatchModel

/// A table as a spreadsheet saves it in a text file.
struct Sheet {
  struct Row {
    /// As a spreadsheet numbers it: a line break inside quotes does not begin a row.
    let number: Int
    var cells: [String] = []
    /// Its quotes do not pair up, so it may have swallowed the rows after it.
    var hasStrayQuote: Bool = false
  }

  let encoding: String?
  /// The one that a `sep=` line names, or else those that spreadsheets use.
  let separators: [Unicode.Scalar]
  private let text: [Unicode.Scalar]

  init(_ file: Bytes) throws(ThumblatchError) {
    guard !file.starts(with: [0x50, 0x4B, 3, 4]), !file.starts(with: [0xD0, 0xCF, 0x11, 0xE0]) else {
      throw ThumblatchError(.invalidRequest, "The roster is a workbook (xlsx, xls or ods). Save it as CSV.")
    }
    var decoder = TextDecoder()
    let decoded: String
    do {
      decoded = try decoder.decode(file, isLast: true)
    } catch {
      throw ThumblatchError(
        .invalidRequest,
        "The roster \(error). Save it as CSV in UTF-8, or say what it is in with --encoding NAME, "
          + "such as windows-1252 (Western Europe), windows-1250 (Central Europe) or windows-1251 (Cyrillic)."
      )
    }
    encoding = decoder.encoding
    // Files that were joined end to end have a byte order mark in the middle too, and DOS ends one with Ctrl-Z.
    var scalars: [Unicode.Scalar] = decoded.unicodeScalars.filter { $0 != "\u{FEFF}" }
    if scalars.last == "\u{1A}" { scalars.removeLast() }
    let first: [Unicode.Scalar] = scalars.prefix { $0 != "\r" && $0 != "\n" }.filter { $0 != "\"" }
    let isHint: Bool =
      first.count > 4 && String(String.UnicodeScalarView(first.prefix(4))).lowercased() == "sep="
    separators = isHint ? [first[4]] : [",", ";", "\t"]
    text = scalars
  }

  func rows(separator: Unicode.Scalar) -> [Row] {
    // Excel does not show a sep= line, so it is row 0.
    var (rows, row): ([Row], Row) = ([], Row(number: separators.count == 1 ? 0 : 1))
    var rest: ArraySlice<Unicode.Scalar> = text[...]
    while true {
      row.cells.append(Self.takeCell(from: &rest, separator: separator, hasStrayQuote: &row.hasStrayQuote))
      guard let end = rest.popFirst() else { return rows + [row] }
      if end == separator { continue }
      if end == "\r", rest.first == "\n" { rest.removeFirst() }
      if row.cells.contains(where: { !$0.isEmpty }) { rows.append(row) }
      row = Row(number: row.number + 1)
    }
  }

  private static func takeCell(
    from rest: inout ArraySlice<Unicode.Scalar>, separator: Unicode.Scalar, hasStrayQuote: inout Bool
  ) -> String {
    var cell = String.UnicodeScalarView()
    rest = rest.drop { $0 == " " && $0 != separator }
    // ="…" is how some programs keep a value as text.
    if rest.starts(with: ["=", "\""]) { rest.removeFirst() }
    let isQuoted: Bool = rest.first == "\""
    if isQuoted {
      rest.removeFirst()
      while true {
        guard let next = rest.popFirst() else {
          hasStrayQuote = true
          break
        }
        if next == "\"" {
          guard rest.first == "\"" else { break }
          rest.removeFirst()
        }
        cell.append(next)
      }
    }
    let bare: ArraySlice<Unicode.Scalar> = rest.prefix { $0 != separator && $0 != "\r" && $0 != "\n" }
    rest = rest.dropFirst(bare.count)
    if isQuoted, bare.contains(where: { !$0.properties.isWhitespace }) { hasStrayQuote = true }
    cell.append(contentsOf: bare)
    // Text that was pasted from a web page brings spaces that no keyboard types.
    let typed: [Unicode.Scalar] = cell.filter { $0 != "\u{200B}" }.map { $0 == "\u{A0}" ? " " : $0 }
    return String(String.UnicodeScalarView(typed)).trimmed
  }
}
