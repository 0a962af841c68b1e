import Curses
import ThumblatchModel

/// What a screen says, with no regard to the terminal. Its text may come from anywhere.
struct Page {
  var title: String
  /// Split into leaves where it does not fit.
  var body: [Block] = []
  /// Always in view, below the body.
  var controls: [Block] = []
  /// What the keys do.
  var keys: String = ""
}

enum Block {
  case text(String, Span.Style = .plain)
  case gap
  /// Labels, each with a value. Those without one are left out.
  case facts([(String, String?)])
  case menu([String], selected: Int)
  /// It takes the rows that are left, so it comes last.
  case table([Column], rows: [[String]], selected: Int)
  case entry(TextEntry)
  case hands(chosen: Finger, enrolled: [Finger])
  case progress(done: Int, total: Int)
}

struct Column {
  let heading: String
  /// Nil shares what the others leave.
  let width: Int?

  init(_ heading: String, _ width: Int? = nil) { (self.heading, self.width) = (heading, width) }
}

/// The outcome of the last step. It stays until the next key.
struct Notice {
  let text: String
  /// It says without colour what `style` says with it.
  let mark: String
  let style: Span.Style

  static func good(_ text: String) -> Notice { Notice(text: text, mark: "OK ", style: .good) }
  static func plain(_ text: String) -> Notice { Notice(text: text, mark: "-- ", style: .strong) }
  static func bad(_ text: String) -> Notice { Notice(text: text, mark: "!! ", style: .bad) }
}
