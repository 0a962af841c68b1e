import ThumblatchModel

enum Key: Equatable {
  case character(Character)
  case enter, backspace, escape, up, down, left, right
  case redraw

  var digit: Int? {
    guard case .character(let character) = self, character.isASCII else { return nil }
    return character.wholeNumberValue
  }
}

/// Turns the terminal's bytes into keys.
///
/// ncurses would hand over a sequence that the terminal type lacks as Escape and digits, which here pick from
/// menus, and takes a VT100's keypad for function keys. This drops whole what it does not know.
struct KeyDecoder {
  private static let escape: UInt8 = 0x1B
  private var held: Bytes = []
  private var followsReturn: Bool = false

  /// Whether it holds the start of a key. If no more comes soon, call `giveUp`.
  var isWaiting: Bool { !held.isEmpty }

  mutating func giveUp() -> [Key] {
    defer { held = [] }
    return held == [Self.escape] ? [.escape] : []
  }

  mutating func take(_ byte: UInt8) -> [Key] {
    defer { followsReturn = byte == 0x0D }
    if held.first == Self.escape {
      let continues: Bool = held.count == 1 ? "[O".utf8.contains(byte) : (0x20...0x7E).contains(byte)
      return continues ? sequence(byte) : giveUp() + take(byte)
    }
    if !UTF8.isContinuation(byte) { held = [] }
    switch byte {
    case Self.escape: held = [byte]
    case 0x0D: return [.enter]
    case 0x0A: return followsReturn ? [] : [.enter]
    case 0x08, 0x7F: return [.backspace]
    case 0x0C: return [.redraw]
    case ..<0x20: break
    default:
      held.append(byte)
      let character: Character? = String(validating: held, as: UTF8.self)?.first
      if character != nil || held.count == 4 { held = [] }
      return character.map { [.character($0)] } ?? []
    }
    return []
  }

  private mutating func sequence(_ byte: UInt8) -> [Key] {
    held.append(byte)
    // The Linux console's function keys have a second bracket.
    let isOver: Bool = held.count > 2 && byte >= 0x40 && held != Bytes("\u{1B}[[".utf8)
    guard isOver else {
      held = Bytes(held.prefix(16))
      return []
    }
    let name = String(decoding: held.dropFirst(), as: UTF8.self)
    held = []
    switch name {
    case "[A", "OA": return [.up]
    case "[B", "OB": return [.down]
    case "[C", "OC": return [.right]
    case "[D", "OD": return [.left]
    case "OM": return [.enter]
    case "[3~": return [.backspace]
    default:
      // A keypad in application mode sends p to y for 0 to 9.
      let isDigit: Bool = name.utf8.count == 2 && name.hasPrefix("O") && (0x70...0x79).contains(byte)
      return isDigit ? [.character(Character(Unicode.Scalar(byte - 0x40)))] : []
    }
  }
}
