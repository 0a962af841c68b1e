import Posix
import ThumblatchModel

extension Terminal {
  /// Draws two rows of modules to a line, inside the margin that scanners need. It sets both colours, because
  /// many scanners cannot read a code whose dark and light are swapped.
  func draw(qrCode rows: [String]) throws {
    let margin: Int = 4
    let modules: [Bytes] = rows.map { Bytes($0.utf8) }
    func isLight(_ row: Int, _ column: Int) -> Bool {
      !modules.indices.contains(row) || !modules[row].indices.contains(column)
        || modules[row][column] != UInt8(ascii: "1")
    }
    let blocks: [Character] = [" ", "▄", "▀", "█"]
    let lines: [String] = stride(from: -margin, to: rows.count + margin, by: 2).map { row in
      let cells: [Character] = (-margin..<rows.count + margin).map { column in
        blocks[(isLight(row, column) ? 2 : 0) + (isLight(row + 1, column) ? 1 : 0)]
      }
      return "\u{1B}[97;40m\(String(cells))\u{1B}[0m\n"
    }
    try device.write(Bytes(lines.joined().utf8))
  }
}
