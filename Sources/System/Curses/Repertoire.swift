import CCurses

/// The characters that the terminal can show: all of Unicode in a UTF-8 locale, and else ASCII.
public struct Repertoire: Sendable {
  public let isUnicode: Bool

  init() {
    curses_adopt_locale()
    isUnicode = String(cString: curses_codeset()) == "UTF-8"
  }

  /// How many columns the scalar takes. Nil if it cannot be shown.
  public func width(of scalar: Unicode.Scalar) -> Int? {
    guard !scalar.isASCII else { return (0x20..<0x7F).contains(scalar.value) ? 1 : nil }
    let width = Int(curses_width(scalar.value))
    return isUnicode && width >= 0 ? width : nil
  }
}
