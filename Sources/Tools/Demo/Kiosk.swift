import FingerSimulator
import Posix
import ThumblatchAPI
import ThumblatchClient
import ThumblatchModel

/// The app and the hands of the story: it calls the agent, and touches the reader when it is asked to.
final class Kiosk {
  private let stage: Stage
  private let socket: String
  /// How many touches there have been. Each is a new impression.
  private(set) var touches: UInt64 = 0

  init(stage: Stage, socket: String? = nil) { (self.stage, self.socket) = (stage, socket ?? stage.socket) }

  /// Makes a call, with `pin` or with the synthetic `finger` for any prompt.
  @discardableResult
  func call<Call: Method>(
    _ method: Call, finger: String? = nil, pin: String? = nil, onEvent: (Event) throws -> Void = { _ in }
  ) throws -> Call.Reply {
    let connection = try AgentConnection(path: socket)
    try connection.send(method, options: PromptOptions(pin: pin))
    while true {
      switch try receive(Call.self, on: connection) {
      case .reply(let reply): return reply
      case .event(let event):
        try onEvent(event)
        if event.kind == .touch, let finger { try touch(finger) }
      }
    }
  }

  /// Runs `trigger` once the watch has begun, and returns the first event of `kind`.
  func watch(for kind: Event.Kind, after trigger: () throws -> Void) throws -> Event {
    let connection = try AgentConnection(path: socket)
    try connection.send(Watch())
    while case .event(let event) = try receive(Watch.self, on: connection) {
      if event.kind == .watching { try trigger() }
      if event.kind == kind { return event }
    }
    throw Surprise("the watch ended early")
  }

  func touch(_ finger: String) throws {
    touches += 1
    let reader = try VirtualImageReader(socket: call(Status()).reader.sensor())
    try reader.send(SyntheticFinger(name: finger).impression(touches))
  }

  private func receive<Call: Method>(_ method: Call.Type, on connection: AgentConnection) throws
    -> AgentConnection.Progress<Call.Reply>
  {
    if !connection.hasMessage {
      try stage.signals.wait(
        for: [connection.socket], until: .now + Stage.patience, "an answer to \(Call.methodName)")
    }
    return try connection.receive(for: method)
  }
}
