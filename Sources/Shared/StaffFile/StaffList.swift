import Posix
import ThumblatchModel

/// The people in an imported file, and all that is wrong with its rows.
public struct StaffList: Sendable {
  /// A column that a file may have besides name and role.
  public enum Column: String, Sendable {
    case number, site
  }

  public struct Person: Sendable {
    public let row: Int
    public let name: OperatorName
    public let role: Role
    public let number: StaffNumber?
    /// Someone who works at several sites has a row for each.
    public let site: String?
  }

  public struct Fault: Sendable {
    /// As a spreadsheet numbers it.
    public let row: Int
    public let message: String

    public init(row: Int, message: String) { (self.row, self.message) = (row, message) }
  }

  public let encoding: String?
  public private(set) var people: [Person] = []
  public private(set) var faults: [Fault] = []
  private let extras: Set<Column>
  private var byName: [OperatorName: [Person]] = [:]
  private var byNumber: [StaffNumber: [Person]] = [:]

  /// Columns other than name, role and the `extras` are passed over.
  public init(parsing file: Bytes, with extras: Set<Column> = []) throws(ThumblatchError) {
    self.extras = extras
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

  /// A file in the encoding that `--encoding` names, as UTF-8.
  public static func converting(_ file: Bytes, from encoding: String) throws(ThumblatchError) -> Bytes {
    do {
      return Bytes(try TextDecoder.text(of: file, encoding: encoding).utf8)
    } catch {
      throw ThumblatchError(.invalidRequest, "The roster \(error). Check --encoding.")
    }
  }

  private mutating func read(_ rows: ArraySlice<Sheet.Row>, under heading: Sheet.Row) throws(ThumblatchError)
  {
    let columns: [String] = heading.asHeadings
    for column in ["name", "role"] + extras.map(\.rawValue).sorted()
    where columns.count(where: { $0 == column }) > 1 {
      throw ThumblatchError(
        .invalidRequest, "Row \(heading.number) has the heading \(column) twice. Keep one column of each.")
    }
    guard !heading.hasStrayQuote else { throw Self.strayQuote }
    let body: [Sheet.Row] = rows.filter { $0.asHeadings != columns && $0.cells.contains { !$0.isEmpty } }
    guard !body.isEmpty else {
      throw ThumblatchError(.invalidRequest, "The roster has nobody under its headings.")
    }
    guard body.count <= Limits.operators || extras.contains(.site) else {
      throw ThumblatchError(
        .tooLarge, "The roster has \(body.count) rows, and a device takes \(Limits.operators) operators.")
    }
    for row in body {
      func cell(_ column: String) -> String { zip(columns, row.cells).first { $0.0 == column }?.1 ?? "" }
      func extra(_ column: Column) -> String? {
        extras.contains(column) && !cell(column.rawValue).isEmpty ? cell(column.rawValue) : nil
      }
      var problems: [String] = []
      var (name, role, number): (OperatorName?, Role?, StaffNumber?)
      if row.hasStrayQuote {
        problems.append(Self.strayQuote.message)
      } else if row.cells.dropFirst(columns.count).contains(where: { !$0.isEmpty }) {
        problems.append(
          "It has more cells than there are headings. Put quotes round a name that holds the separator.")
      } else {
        do { name = try Self.name(cell("name")) } catch { problems.append(error.message) }
        do { role = try Self.role(cell("role")) } catch { problems.append(error.message) }
        do { number = try extra(.number).map(Self.number) } catch { problems.append(error.message) }
      }
      if let name {
        // A row with a bad role still counts as the first with its name.
        let person = Person(
          row: row.number, name: name, role: role ?? .operator, number: number, site: extra(.site))
        if let clash = clash(of: person) {
          problems.append(clash)
        } else {
          byName[name, default: []].append(person)
          if let number { byNumber[number, default: []].append(person) }
          if problems.isEmpty { people.append(person) }
        }
      }
      faults += problems.map { Fault(row: row.number, message: $0) }
    }
  }

  /// Why the row cannot stand beside an earlier one. Namesakes need different numbers, and one person different sites.
  private func clash(of person: Person) -> String? {
    func isAtSameSite(_ other: Person) -> Bool { other.site?.lowercased() == person.site?.lowercased() }
    if let number = person.number,
      let other = byNumber[number]?.first(where: { $0.name != person.name || isAtSameSite($0) })
    {
      return "The staff number \(number) is in row \(other.row) too."
    }
    let namesake: Person? = byName[person.name]?.first { other in
      (other.number == nil) != (person.number == nil) || other.number == nil && isAtSameSite(other)
    }
    return namesake.map {
      "\(person.name.description.quoted) is in row \($0.row) too. Letter case does not tell names apart."
        + (extras.contains(.number)
          ? " Give two people of one name each a staff number, in the column number." : "")
    }
  }

  private static let strayQuote: ThumblatchError = ThumblatchError(
    .invalidRequest, "A quote is not closed, or text follows it. Write a quote inside a cell as two.")

  private static func name(_ text: String) throws(ThumblatchError) -> OperatorName {
    try OperatorName(unspoilt(text, as: "name"))
  }

  private static func number(_ text: String) throws(ThumblatchError) -> StaffNumber {
    try StaffNumber(unspoilt(text, as: "staff number"))
  }

  private static func unspoilt(_ text: String, as what: String) throws(ThumblatchError) -> String {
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
    guard let remedy else { return text }
    throw ThumblatchError(
      .invalidRequest, "The \(what) \(text.quoted) was lost or damaged in the spreadsheet. \(remedy)")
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
  fileprivate var asHeadings: [String] {
    cells.map { $0.lowercased() }.map { $0 == "staff number" ? "number" : $0 }
  }

  fileprivate var isHeading: Bool { Set(asHeadings).isSuperset(of: ["name", "role"]) }
}
