import Gatekeeper
import ThumblatchAPI
import ThumblatchModel

/// The people in an imported file, and all that is wrong with its rows.
struct StaffList: Sendable {
  struct Person: Sendable {
    let row: Int
    let name: OperatorName
    let role: Role
  }

  let encoding: String?
  private(set) var people: [Person] = []
  private(set) var faults: [ImportRemark] = []

  init(parsing file: Bytes) throws(ThumblatchError) {
    let sheet = try Sheet(file)
    encoding = sheet.encoding
    for separator in sheet.separators {
      let rows: ArraySlice<Sheet.Row> = sheet.rows(separator: separator).drop { !$0.isHeading }
      guard let heading = rows.first else { continue }
      try read(rows.dropFirst(), under: heading)
      return
    }
    throw ThumblatchError(
      .invalidRequest,
      "The roster has no row with the headings name and role, separated by a comma, a semicolon or a tab.")
  }

  private mutating func read(_ rows: ArraySlice<Sheet.Row>, under heading: Sheet.Row) throws(ThumblatchError)
  {
    let columns: [String] = heading.asHeadings
    guard columns.count(where: { $0 == "name" || $0 == "role" }) == 2 else {
      throw ThumblatchError(
        .invalidRequest, "Row \(heading.number) has the heading name or role twice. Keep one column of each.")
    }
    guard !heading.hasStrayQuote else { throw Self.strayQuote }
    let body: [Sheet.Row] = rows.filter { $0.asHeadings != columns && $0.cells.contains { !$0.isEmpty } }
    guard !body.isEmpty else {
      throw ThumblatchError(.invalidRequest, "The roster has nobody under its headings.")
    }
    guard body.count <= Limits.operators else {
      throw ThumblatchError(
        .tooLarge, "The roster has \(body.count) rows, and a device takes \(Limits.operators) operators.")
    }
    var firstRow: [OperatorName: Int] = [:]
    for row in body {
      func cell(_ column: String) -> String { zip(columns, row.cells).first { $0.0 == column }?.1 ?? "" }
      var problems: [String] = []
      var (name, role): (OperatorName?, Role?)
      if row.hasStrayQuote {
        problems.append(Self.strayQuote.message)
      } else if row.cells.dropFirst(columns.count).contains(where: { !$0.isEmpty }) {
        problems.append(
          "It has more cells than there are headings. Put quotes round a name that holds the separator.")
      } else {
        do { name = try Self.name(cell("name")) } catch { problems.append(error.message) }
        do { role = try Self.role(cell("role")) } catch { problems.append(error.message) }
      }
      if let name, let first = firstRow[name] {
        problems.append(
          "\(name.description.quoted) is in row \(first) too. Letter case does not tell names apart.")
      } else if let name {
        firstRow[name] = row.number
        if let role { people.append(Person(row: row.number, name: name, role: role)) }
      }
      faults += problems.map { ImportRemark(row: row.number, message: $0) }
    }
  }

  private static let strayQuote: ThumblatchError = ThumblatchError(
    .invalidRequest, "A quote is not closed, or text follows it. Write a quote inside a cell as two.")

  private static func name(_ text: String) throws(ThumblatchError) -> OperatorName {
    let remedy: String? =
      if isFormulaError(text) {
        "Mend its formula."
      } else if text.contains("?") || text.unicodeScalars.contains("\u{FFFD}") {
        // That is what a spreadsheet writes for a letter that the encoding lacks.
        "Save the workbook again as CSV in UTF-8."
      } else if isRoundedNumber(text) {
        "Format the column as text, and enter it again."
      } else {
        nil
      }
    guard let remedy else { return try OperatorName(text) }
    throw ThumblatchError(
      .invalidRequest, "The name \(text.quoted) was lost or damaged in the spreadsheet. \(remedy)")
  }

  /// Such as #REF!, #DIV/0!, #BEZUG! or Err:502, and #N/A in several languages.
  private static func isFormulaError(_ text: String) -> Bool {
    if text.hasPrefix("Err:") { return Int(text.dropFirst(4)) != nil }
    guard text.hasPrefix("#"), text == text.uppercased() else { return false }
    return text.hasSuffix("!") || text.hasSuffix("?") || text.hasPrefix("#N/") || text == "#NV"
  }

  /// A long staff number that has become 1.23457E+11.
  private static func isRoundedNumber(_ text: String) -> Bool {
    text.contains("+") && text.first?.isNumber == true
      && Double(String(text.map { $0 == "," ? "." : $0 })) != nil
  }

  /// It has no default, or a total or a note under the list would become an operator.
  private static func role(_ text: String) throws(ThumblatchError) -> Role {
    guard !text.isEmpty else {
      throw ThumblatchError(.invalidRequest, "The role is empty. Use \(Role.choices).")
    }
    return try Role(parsing: text, as: "role")
  }
}

extension Sheet.Row {
  fileprivate var asHeadings: [String] { cells.map { $0.lowercased() } }

  fileprivate var isHeading: Bool { Set(asHeadings).isSuperset(of: ["name", "role"]) }
}
