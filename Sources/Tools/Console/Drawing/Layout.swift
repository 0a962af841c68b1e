import Curses

/// Turns a page into the lines of a terminal. All that it adds itself is ASCII.
struct Layout {
  typealias Line = [Span]

  static let smallest: (columns: Int, rows: Int) = (80, 24)

  let columns: Int
  let rows: Int
  let repertoire: Repertoire

  var isTooSmall: Bool { columns < Self.smallest.columns || rows < Self.smallest.rows }

  /// Of the text between the margins.
  private var width: Int { min(columns, 120) - 2 }

  /// `leaves` is how many screens the body takes, and `leaf` which of them to show.
  func lines(of page: Page, status: String, notice: Notice?, leaf: Int) -> (lines: [Line], leaves: Int) {
    guard !isTooSmall else {
      let plea: String =
        "The window is too small: \(columns)x\(rows). Make it \(Self.smallest.columns)x\(Self.smallest.rows) "
        + "or more, or leave with Ctrl-C."
      return (glyphs(plea).wrapped(to: columns - 1).map { [Span($0)] }, 1)
    }
    let news: [Line] = notice.map(lines(of:)) ?? []
    let room: Int = rows - 3 - news.count
    var body: [Line] = page.body.flatMap { lines(of: $0, room: room) }
    var controls: [Line] = body.isEmpty || page.controls.isEmpty ? [] : [[]]
    for block in page.controls {
      controls += lines(of: block, room: room - controls.count - min(body.count, room / 2))
    }
    var leaves: Int = 1
    if body.count + controls.count > room {
      let height: Int = max(1, room - controls.count - 1)
      leaves = max(1, (body.count + height - 1) / height)
      let shown: Int = min(leaf, leaves - 1)
      let part: [Line] = Array(body.dropFirst(shown * height).prefix(height))
      body = part + Array(repeating: [], count: height - part.count)
      body.append([Span("-- Page \(shown + 1) of \(leaves): Left and Right turn it --", .strong)])
    }
    let content: [Line] = Array((body + controls + Array(repeating: [], count: room)).prefix(room))
    let right: Glyphs = glyphs(glyphs(status).fitted(to: min(glyphs(status).width, 38)))
    let heading: String = glyphs("thumblatch: \(page.title)").fitted(to: columns - 4 - right.width)
    let top: [Line] = [[Span(" \(heading)  \(right.text) ", .inverse)], []]
    // Writing the last cell of the last row makes some terminals scroll.
    let bottom: Line = [Span(" " + glyphs(page.keys).fitted(to: columns - 2), .inverse)]
    return (top + (content + news).map { [Span(" ")] + $0 } + [bottom], leaves)
  }

  private func glyphs(_ text: String) -> Glyphs { Glyphs(text, in: repertoire) }

  private func lines(of notice: Notice) -> [Line] {
    var texts: [String] = glyphs(notice.text).wrapped(to: width - 3)
    if texts.count > 4 { texts[3...] = [glyphs(texts[3] + " " + texts[4]).fitted(to: width - 3)] }
    return texts.enumerated().map { row, text in
      [Span((row > 0 ? "   " : notice.mark) + text, notice.style)]
    }
  }

  private func lines(of block: Block, room: Int) -> [Line] {
    switch block {
    case .gap: return [[]]
    case .text(let text, let style):
      return text.split(separator: "\n", omittingEmptySubsequences: false)
        .flatMap { glyphs(String($0)).wrapped(to: width) }.map { [Span($0, style)] }
    case .facts(let all):
      let facts: [(label: Glyphs, value: Glyphs)] = all.compactMap { label, value in
        value.map { (glyphs(label), glyphs($0)) }
      }
      let indent: Int = min(facts.map(\.label.width).max() ?? 0, width / 3)
      return facts.flatMap { fact in
        fact.value.wrapped(to: width - indent - 2).enumerated().map { row, text in
          [Span(row == 0 ? fact.label.fitted(to: indent) : spaces(indent), .strong), Span("  " + text)]
        }
      }
    case .menu(let items, let selected):
      let widest: Int = min(items.map { glyphs($0).width }.max() ?? 0, width - 6)
      return items.enumerated().map { index, item in
        row("\(index + 1)  \(glyphs(item).fitted(to: widest)) ", isSelected: index == selected)
      }
    case .table(let columns, let rows, let selected): return table(columns, rows, selected, room: room)
    case .entry(let entry): return lines(of: entry)
    case .hands(let chosen, let enrolled):
      return Hands.picture(chosen: chosen, enrolled: enrolled).map { [Span(spaces(6) + $0)] }
    case .progress(let done, let total):
      let length: Int = 50
      let filled: Int = total > 0 ? length * min(max(0, done), total) / total : 0
      let bar = String(repeating: "#", count: filled) + String(repeating: ".", count: length - filled)
      return [[Span("[\(bar)]" + (total > 0 ? "  \(done) of \(total) touches" : ""))]]
    }
  }

  private func row(_ text: String, isSelected: Bool) -> Line {
    [isSelected ? Span("> " + text, .inverse) : Span("  " + text)]
  }

  private func table(_ columns: [Column], _ rows: [[String]], _ selected: Int, room: Int) -> [Line] {
    let spare: Int = width - 2 * columns.count - columns.compactMap(\.width).reduce(0, +)
    let share: Int = spare / max(1, columns.count { $0.width == nil })
    func text(_ cells: [String]) -> String {
      zip(columns, cells).map { glyphs($1).fitted(to: $0.width ?? share) }.joined(separator: "  ")
    }
    let height: Int = max(1, room - 2)
    let first: Int = selected / height * height
    let shown: [Line] = rows.enumerated().dropFirst(first).prefix(height).map {
      row(text($1), isSelected: $0 == selected)
    }
    let count: [Line] =
      rows.count > height ? [[Span("  -- \(first + 1) to \(first + shown.count) of \(rows.count) --")]] : []
    return [[Span("  " + text(columns.map(\.heading)), .strong)]] + shown + count
  }

  private func lines(of entry: TextEntry) -> [Line] {
    let label: Glyphs = glyphs(entry.label + ": ")
    let field: Line = [
      Span(label.text, .strong), Span(glyphs(entry.shown).suffix(width - label.width - 1).text), Span("_"),
    ]
    let cells: [String] = entry.codes.map { code, character in
      let name: String = character == " " ? "space" : String(character)
      return "\(code < 10 ? "0" : "")\(code) \(name)  "
    }
    let table: [Line] = stride(from: 0, to: cells.count, by: 13).map { start in
      [Span(glyphs(cells.dropFirst(start).prefix(13).joined()).fitted(to: max(width, 78)))]
    }
    return [field] + (table.isEmpty ? [] : [[]] + table)
  }
}
