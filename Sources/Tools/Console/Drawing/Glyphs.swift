import Curses
import ThumblatchModel

/// Text that is safe to draw, with the columns that each character takes. All text reaches the screen as this.
struct Glyphs {
  private var cells: ArraySlice<(text: String, width: Int)> = []

  /// Whatever could steer the terminal, or is beyond it, is spelled out as `\u{…}`.
  init(_ text: String, in repertoire: Repertoire) {
    var marks: Int = 0
    for scalar in text.printable.unicodeScalars {
      // Terminals disagree on the width of what these join or restyle, and on none of its parts.
      if repertoire.isUnicode, scalar.properties.isJoinControl || scalar.properties.isVariationSelector {
        continue
      }
      let width: Int? = repertoire.width(of: scalar)
      marks = width == 0 ? marks + 1 : 0
      if let width, width > 0 {
        cells.append((String(scalar), width))
      } else if width == 0, marks <= 4, let last = cells.indices.last {
        cells[last].text.unicodeScalars.append(scalar)
      } else {
        cells += "\\u{\(String(scalar.value, radix: 16))}".map { (String($0), 1) }
      }
    }
  }

  private init(_ cells: ArraySlice<(text: String, width: Int)>) { self.cells = cells }

  var text: String { cells.map(\.text).joined() }
  var width: Int { cells.reduce(0) { $0 + $1.width } }

  /// Exactly `columns` wide: padded, or cut short with dots.
  func fitted(to columns: Int) -> String {
    guard width > columns else { return text + spaces(columns - width) }
    let head: Glyphs = prefix(columns - 3)
    return head.text + String("...".prefix(max(0, columns))) + spaces(columns - 3 - head.width)
  }

  /// As much of the end as fits.
  func suffix(_ columns: Int) -> Glyphs {
    Glyphs(cells.suffix(Glyphs(ArraySlice(cells.reversed())).prefix(columns).cells.count))
  }

  /// Broken at spaces where there are any.
  func wrapped(to columns: Int) -> [String] {
    var (lines, rest): ([String], Glyphs) = ([], self)
    repeat {
      var line = rest.cells.prefix(max(1, rest.prefix(columns).cells.count))
      if line.count < rest.cells.count,
        let space = rest.cells.prefix(line.count + 1).lastIndex(where: { $0.text == " " }),
        space > line.startIndex
      {
        line = line[..<space]
      }
      lines.append(Glyphs(line).text)
      rest = Glyphs(rest.cells.dropFirst(line.count).drop { $0.text == " " })
    } while !rest.cells.isEmpty
    return lines
  }

  private func prefix(_ columns: Int) -> Glyphs {
    var used: Int = 0
    return Glyphs(
      cells.prefix { cell in
        used += cell.width
        return used <= columns
      })
  }
}

func spaces(_ count: Int) -> String { String(repeating: " ", count: max(0, count)) }
