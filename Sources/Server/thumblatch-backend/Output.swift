import Posix
import ThumblatchModel

/// Speaks to a person, or with `--json` to a program.
struct Output: Sendable {
  let isJSON: Bool

  func write(_ text: String) throws { try Descriptor.standardOutput.write(Bytes(text.utf8)) }

  func result(_ value: some Encodable, text: String) throws {
    try isJSON ? writeLine(["result": value], keys: .asWritten) : write(text + "\n")
  }

  /// A table with a row for each entry, or a result whose member `name` holds them.
  func list<Entry: Encodable>(
    _ entries: [Entry], of name: String, headings: [String], row: (Entry) throws -> [String]
  ) throws {
    try result(
      [name: entries], text: entries.isEmpty ? "There are no \(name)." : table(headings, entries.map(row)))
  }

  /// Returns the exit status: 2 for wrong usage, and 1 for anything else.
  func report(_ error: any Error) -> Int32 {
    let failure: ThumblatchError =
      error as? ThumblatchError ?? ThumblatchError(.internal, "The command failed: \("\(error)".printable).")
    // If the report cannot be written either, the exit status is all that is left.
    if isJSON {
      try? writeLine(["error": failure], keys: .snakeCase)
    } else {
      try? Descriptor.standardError.write(Bytes("thumblatch-backend: \(failure.message)\n".utf8))
    }
    return failure.code == .invalidRequest ? 2 : 1
  }

  private func writeLine(_ value: some Encodable, keys: JSON.Keys) throws {
    try Descriptor.standardOutput.write(JSON.encode(value, keys: keys) + "\n".utf8)
  }
}

/// "1 login" or "2 logins".
func counted(_ count: Int, _ noun: String) -> String { "\(count) \(noun)\(count == 1 ? "" : "s")" }

func table(_ headings: [String], _ rows: [[String]]) -> String {
  var columns = Columns()
  return columns.lines([headings] + rows)
}

/// Aligned columns, safe for a terminal whatever the cells hold. A table that is written in parts only ever widens them.
struct Columns {
  private var widths: [Int] = []

  mutating func lines(_ rows: [[String]]) -> String {
    let lines: [[String]] = rows.map { $0.map(\.printable) }
    if widths.isEmpty { widths = lines.first?.map(\.count) ?? [] }
    widths = lines.reduce(widths) { zip($0, $1).map { max($0, $1.count) } }
    return lines.map { line in
      zip(line, widths).map { $0 + String(repeating: " ", count: $1 - $0.count) }.joined(separator: "  ")
        .trimmed
    }.joined(separator: "\n")
  }
}
