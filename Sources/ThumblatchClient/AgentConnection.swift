import Glibc
import Posix
import ThumblatchAPI
import ThumblatchModel

/// The agent could not be reached, or went away before it answered.
public struct AgentUnreachable: Error, CustomStringConvertible {
  public let description: String
}

/// A blocking connection to the agent, for one call at a time. Closing it ends the call's prompt.
public final class AgentConnection {
  /// What the agent sent next.
  public enum Progress<Reply> {
    case event(Event)
    case reply(Reply)
  }

  public let socket: Descriptor
  private var buffer: MessageBuffer = MessageBuffer()
  private var pending: Bytes?

  public init(path: String) throws(AgentUnreachable) {
    do {
      socket = try UnixSocket.connect(to: path)
    } catch {
      throw AgentUnreachable(description: error.description)
    }
  }

  /// Makes a call and waits for its reply. The agent's refusals are thrown as `ThumblatchError`.
  public func call<Call: Method>(
    _ method: Call, options: PromptOptions = PromptOptions(), onEvent: (Event) throws -> Void = { _ in }
  ) throws -> Call.Reply {
    try send(method, options: options)
    while true {
      switch try receive(for: Call.self) {
      case .event(let event): try onEvent(event)
      case .reply(let reply): return reply
      }
    }
  }

  /// Starts a call; follow it with `receive` until the reply comes.
  public func send<Call: Method>(_ method: Call, options: PromptOptions = PromptOptions()) throws {
    let message = CallMessage(
      method: "\(Interface.name).\(Call.methodName)", parameters: Merged(method, options),
      more: method is any StreamingMethod)
    var rest: ArraySlice<UInt8> = (try JSON.encode(message, keys: .snakeCase) + [0])[...]
    // An agent that refuses the connection says why before it closes, so `receive` has the better error.
    while !rest.isEmpty,
      let sent = try? systemCall(
        "send",
        { rest.withUnsafeBytes { Glibc.send(socket.number, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL)) } })
    {
      rest = rest.dropFirst(sent)
    }
  }

  /// Whether `receive` has a message without reading the socket. Ask before polling `socket`.
  public var hasMessage: Bool {
    if pending == nil { pending = buffer.next() }
    return pending != nil
  }

  public func receive<Call: Method>(for method: Call.Type) throws -> Progress<Call.Reply> {
    let message: Bytes = try nextMessage()
    func parameters<Value: Decodable>(_ type: Value.Type) throws -> Value {
      do {
        return try JSON.decode(ReplyMessage<Value>.self, from: message, keys: .snakeCase).parameters
      } catch {
        throw ThumblatchError(.internal, "The agent's reply \(error).")
      }
    }
    let head = try? JSON.decode(ReplyMessage<Unread>.self, from: message)
    if head?.error != nil { throw try parameters(ThumblatchError.self) }
    return head?.continues == true
      ? .event(try parameters(Event.self)) : .reply(try parameters(Call.Reply.self))
  }

  private func nextMessage() throws(AgentUnreachable) -> Bytes {
    while !hasMessage {
      guard let chunk = try? socket.read(), !chunk.isEmpty else {
        throw AgentUnreachable(description: "the agent at \(socket.name) closed the connection")
      }
      buffer.append(chunk)
    }
    defer { pending = nil }
    return pending ?? []
  }
}
