import Curses
import Glibc
import Posix
import ThumblatchAPI
import ThumblatchClient
import ThumblatchModel

/// Ends whatever screen is open, however deep.
enum Interruption: Error {
  /// With the reason, in words.
  case locked(String)
  case quit, suspended
  case signal(Int32)
}

/// The person backed out of a question.
struct Back: Error {}

/// Where the screens meet the terminal and the agent. Every wait goes through `wait`, so that a signal, a resize
/// or a lock is heeded whatever is going on.
final class ConsoleSession {
  enum Happening {
    case key(Key)
    /// The connection has something to receive.
    case message
  }

  let settings: Console.Settings
  var notice: Notice?
  var keyboard: Keyboard = Keyboard()
  /// The operator whose session the console opened.
  private(set) var holder: String?

  private let signals: Signals
  private let display: Display
  private var watch: AgentConnection
  private var reader: String = ""
  private var leaf: Int = 0
  private var successor: String?
  private var lastActivity: Instant = .now
  private var lastReported: Instant = .now

  init(_ settings: Console.Settings) throws {
    self.settings = settings
    watch = try AgentConnection(path: settings.socket)
    try watch.send(Watch())
    signals = try Signals()
    display = try Display(wantsColour: settings.wantsColour)
  }

  var hasAccents: Bool { display.repertoire.isUnicode }

  /// Begins a page at its first leaf.
  func turnBack() { leaf = 0 }

  /// Shows the page until a key is pressed.
  func key(on page: Page) throws -> Key {
    while true {
      if case .key(let key) = try wait(showing: page) { return key }
    }
  }

  /// Without a page, the screen stays as it is and keys are kept for later.
  func wait(showing page: Page?, for connection: AgentConnection? = nil) throws -> Happening {
    while true {
      while watch.hasMessage { try receiveEvent() }
      if connection?.hasMessage == true { return .message }
      let sources: [Descriptor] =
        [signals.descriptor, watch.socket] + [connection?.socket, .standardInput].compactMap { $0 }
      // News comes before keys, and drawing last.
      var ready: Descriptor? = try Descriptor.firstReadable(of: sources, until: .now)
      if ready == nil {
        keyboard.passTime()
        if holder != nil, lastActivity + settings.idle <= .now {
          throw Interruption.locked("The console was left alone, so it locked.")
        }
        if let page, let key = keyboard.next() {
          if take(key, on: page) { return .key(key) }
          continue
        }
        if let page { display.draw(picture(of: page).lines) }
        let idle: Instant? = holder.map { _ in lastActivity + settings.idle }
        ready = try Descriptor.firstReadable(
          of: sources, until: [idle, keyboard.deadline].compactMap { $0 }.min())
      }
      guard let ready else { continue }
      if ready === signals.descriptor {
        try signals.take()
        display.startAfresh()
      } else if ready === watch.socket {
        try receiveEvent()
      } else if ready === connection?.socket {
        return .message
      } else if !keyboard.read() {
        throw Interruption.signal(SIGHUP)
      }
    }
  }

  /// A call that opens no prompt and is soon answered.
  func call<Call: Method>(_ method: Call, pin: String? = nil) throws -> Call.Reply {
    let connection = try AgentConnection(path: settings.socket)
    try connection.send(method, options: PromptOptions(pin: pin))
    while true {
      _ = try wait(showing: nil, for: connection)
      if case .reply(let reply) = try connection.receive(for: Call.self) { return reply }
    }
  }

  func status(of name: String? = nil) throws -> StatusReport {
    let report: StatusReport = try call(Status(name: name))
    reader = report.reader.state.rawValue
    return report
  }

  /// Makes an unlock, and from then on follows that session.
  func hold(_ unlock: () throws -> Proved) throws {
    let name: String = try unlock().operator
    // A new watch says how things stand now, and has no older news.
    watch = try AgentConnection(path: settings.socket)
    try watch.send(Watch())
    (holder, lastActivity) = (name, .now)
  }

  /// Lets another operator take the session over, which the console would otherwise take for a lock.
  func handOver(to name: String, _ unlock: () throws -> Proved) throws {
    successor = name
    defer { successor = nil }
    try hold(unlock)
  }

  /// Locks the device, if its session is the console's. An agent that hangs holds this up only briefly.
  func release() {
    guard holder != nil else { return }
    holder = nil
    tell(Lock(), patience: .seconds(2))
  }

  /// Somebody is there: neither the console nor the device should lock yet.
  func noteActivity() {
    lastActivity = .now
    guard holder != nil, lastActivity - lastReported > .seconds(1) else { return }
    lastReported = lastActivity
    tell(Activity(), patience: .zero)
  }

  private func tell(_ method: some Method, patience: Duration) {
    // If the agent is gone, the watch says so.
    guard let connection = try? AgentConnection(path: settings.socket) else { return }
    try? connection.send(method)
    _ = try? Descriptor.firstReadable(of: [connection.socket], until: .now + patience)
  }

  private var layout: Layout {
    Layout(columns: display.columns, rows: display.rows, repertoire: display.repertoire)
  }

  private func picture(of page: Page) -> (lines: [Layout.Line], leaves: Int) {
    let status: [String?] = [reader.isEmpty ? nil : "reader \(reader)", holder]
    return layout.lines(
      of: page, status: status.compactMap { $0 }.joined(separator: " | "), notice: notice, leaf: leaf)
  }

  /// False for a key that is not for the screen.
  private func take(_ key: Key, on page: Page) -> Bool {
    // Nothing is chosen that cannot be seen.
    guard !layout.isTooSmall else { return false }
    noteActivity()
    if key == .redraw {
      display.startAfresh()
      return false
    }
    let leaves: Int = key == .left || key == .right ? picture(of: page).leaves : 1
    notice = nil
    guard leaves > 1 else { return true }
    leaf = min(max(0, min(leaf, leaves - 1) + (key == .right ? 1 : -1)), leaves - 1)
    return false
  }

  private func receiveEvent() throws {
    let progress: AgentConnection.Progress<Done>
    do {
      progress = try watch.receive(for: Watch.self)
    } catch let refusal as ThumblatchError {
      throw WatchEnded(cause: refusal)
    }
    guard case .event(let event) = progress else {
      throw WatchEnded(cause: ThumblatchError(.internal, "The agent ended the console's watch."))
    }
    if event.kind == .reader { reader = event.state ?? "" }
    guard holder != nil else { return }
    let reason: String
    switch event.kind {
    case .locked: reason = "The device was locked (\(event.reason ?? "request"))."
    case .unlocked where ![holder, successor].contains(event.operator),
      .watching where event.operator != holder:
      reason = event.operator.map { "\($0) has unlocked the device." } ?? "The device was locked."
    default: return
    }
    holder = nil
    throw Interruption.locked(reason)
  }
}

/// Without its watch the console could miss a lock, so unlike other refusals this one ends it.
struct WatchEnded: Error {
  let cause: ThumblatchError
}
