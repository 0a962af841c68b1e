import BackendWire
import Cryptography
import Dispatch
import HTTPServer
import Synchronization
import ThumblatchModel

/// The server's own push stream: who listens to which topic here, and a copy of the database's recent messages.
final class PushHub: Sendable {
  private struct State {
    var cache: PushCache = PushCache()
    /// The position of the last message that was read from the database.
    var position: Int64 = 0
    var listeners: [PushTopic: [ResponseStream]] = [:]
    /// A stream that was ended to make room for a newer one counts until it has closed.
    var openStreams: Int = 0
  }

  static let idCharacters: Int = 12
  private static let batch: Int = 500
  private static let streamsPerTopic: Int = 8

  private let state: Mutex<State> = Mutex(State())
  private let database: BackendDatabase
  private let mostStreams: Int
  private nonisolated(unsafe) let timer: any DispatchSourceTimer

  init(database: BackendDatabase, mostStreams: Int, keepalive: Duration) {
    self.database = database
    self.mostStreams = mostStreams
    timer = DispatchSource.makeTimerSource(queue: DispatchQueue(label: "keepalive"))
    let interval: DispatchTimeInterval = .milliseconds(Int(keepalive.wholeMilliseconds))
    timer.schedule(deadline: .now() + interval, repeating: interval)
    timer.setEventHandler { [weak self] in self?.keepAlive() }
    timer.activate()
  }

  deinit { timer.cancel() }

  var openStreams: Int { state.withLock { $0.openStreams } }

  static func message(_ body: Bytes, for topic: PushTopic) throws -> PushCache.Message {
    let (id, now): (String, Moment) = (newMessageID(), .now)
    let line: Bytes = try StreamLine(
      .message, id: id, topic: topic.name, time: now.unixSeconds,
      expires: (now + PushCache.lifetime).unixSeconds, body: body
    ).encoded()
    return PushCache.Message(id: id, time: now, line: line)
  }

  /// Returns the message's line.
  func publish(_ body: Bytes, to topic: PushTopic) throws -> Bytes {
    let message: PushCache.Message = try Self.message(body, for: topic)
    try database.pushing { try $0.pushes.append(message, to: topic) }
    return message.line
  }

  /// Passes on what any replica has published since the last call, once and in order.
  func deliverNewMessages() throws {
    while true {
      let known: Int64 = state.withLock { $0.position }
      let entries: [LoggedMessage] = try database.snapshot {
        try $0.pushes.messages(after: known, limit: Self.batch)
      }
      state.withLock { state in
        // Another thread may have read some of them too.
        for entry in entries where entry.position > state.position {
          state.position = entry.position
          state.cache.add(entry.message, to: entry.topic)
          for stream in state.listeners[entry.topic] ?? [] { stream.write(entry.message.line) }
        }
      }
      if entries.count < Self.batch { return }
    }
  }

  func backlog(of topic: PushTopic, since: PushCache.Since) throws -> Bytes {
    try deliverNewMessages()
    return state.withLock { $0.cache.lines(of: topic, since: since, at: .now) }
  }

  /// Nil if there is no room for another stream.
  func subscribe(to topic: PushTopic, since: PushCache.Since) throws -> ResponseStream? {
    try deliverNewMessages()
    let opening: Bytes = try Self.line(.open, of: topic)
    let stream = ResponseStream(unsentLimit: 2 * PushCache.topicBytes) { self.forget($0, of: topic) }
    return state.withLock { state in
      guard state.openStreams < mostStreams else { return nil }
      state.openStreams += 1
      stream.write(opening + state.cache.lines(of: topic, since: since, at: .now))
      var streams: [ResponseStream] = (state.listeners[topic] ?? []) + [stream]
      // A device that loses its network leaves dead streams behind, so the oldest gives way.
      if streams.count > Self.streamsPerTopic { streams.removeFirst().end() }
      state.listeners[topic] = streams
      return stream
    }
  }

  private func forget(_ stream: ResponseStream, of topic: PushTopic) {
    state.withLock { state in
      state.openStreams -= 1
      state.listeners[topic]?.removeAll { $0 === stream }
      if state.listeners[topic]?.isEmpty == true { state.listeners[topic] = nil }
    }
  }

  private func keepAlive() {
    for (topic, streams) in state.withLock({ $0.listeners }) {
      guard let line = try? Self.line(.keepalive, of: topic) else { continue }
      for stream in streams { stream.write(line) }
    }
  }

  private static func line(_ event: StreamLine.Event, of topic: PushTopic) throws -> Bytes {
    try StreamLine(event, id: newMessageID(), topic: topic.name, time: Moment.now.unixSeconds).encoded()
  }

  private static func newMessageID() -> String {
    let alphabet = Bytes("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz".utf8)
    return String(
      decoding: randomBytes(idCharacters).map { alphabet[Int($0) % alphabet.count] }, as: UTF8.self)
  }
}

extension StreamLine {
  fileprivate func encoded() throws -> Bytes { try JSON.encode(self) + "\n".utf8 }
}
