import EventLoop
import Glibc
import Posix
import ThumblatchAPI
import ThumblatchModel

/// One client's socket: it frames messages, has them answered one at a time, and never blocks.
@ServiceActor
final class Connection {
  typealias Answer = @ServiceActor (Bytes, _ send: @escaping @ServiceActor (Bytes) -> Void) async -> Void

  /// A watcher that has stopped reading is dropped once this much waits for it, or twice as much for its Unix user.
  private static let backlogLimit: Int = 4 * Limits.messageBytes

  private var socket: Descriptor?
  private let messageLimit: Int
  private let answer: Answer
  private let backlogOfUser: @ServiceActor () -> Int
  private let onClose: @ServiceActor (Connection) -> Void
  private var watch: (condition: DescriptorWatch.Condition, source: DescriptorWatch)?
  private var input: MessageBuffer = MessageBuffer()
  private var output: ArraySlice<UInt8> = []
  private var call: Task<Void, Never>?
  /// The rest of an oversized message is being thrown away.
  private var isSkipping: Bool = false
  /// The client shut its sending side. It still gets its replies.
  private var inputEnded: Bool = false

  init(
    _ socket: Descriptor, messageLimit: Int, answer: @escaping Answer,
    backlogOfUser: @escaping @ServiceActor () -> Int,
    onClose: @escaping @ServiceActor (Connection) -> Void
  ) {
    (self.socket, self.messageLimit, self.answer, self.onClose) = (socket, messageLimit, answer, onClose)
    self.backlogOfUser = backlogOfUser
    proceed()
  }

  /// How many bytes wait for the client to read them.
  var backlog: Int { output.count }

  private func ready(_ condition: DescriptorWatch.Condition) {
    if condition.contains(.readable) { read() }
    flush()
    proceed()
    if !condition.isDisjoint(with: .broken), inputEnded || !condition.contains(.readable) { close() }
  }

  private func read() {
    do {
      var chunk: Bytes = try socket?.read() ?? []
      inputEnded = chunk.isEmpty
      if isSkipping {
        guard let end = chunk.firstIndex(of: 0) else { return }
        (chunk, isSkipping) = (Bytes(chunk[(end + 1)...]), false)
      }
      input.append(chunk)
    } catch {
      if error.code != EAGAIN { close() }
    }
  }

  /// Starts the next call if the last one is answered, and waits for whatever is needed next.
  private func proceed() {
    while socket != nil, call == nil, output.isEmpty {
      let message: Bytes? = input.next()
      if let message, message.count <= messageLimit {
        start(message)
      } else if message != nil || input.count > messageLimit {
        if message == nil { (input, isSkipping) = (MessageBuffer(), true) }
        let limit: String = messageLimit < 1 << 20 ? "\(messageLimit >> 10) KiB" : "\(messageLimit >> 20) MiB"
        refuse(ThumblatchError(.tooLarge, "The message is longer than the limit of \(limit)."))
      } else if inputEnded, input.count > 0 {
        input = MessageBuffer()
        refuse(ThumblatchError(.invalidRequest, "The message does not end in a NUL byte."))
      } else {
        if inputEnded { close() }
        break
      }
    }
    // An oversized message is read to its end even while its refusal waits, or both sides could block.
    let reads: Bool = !inputEnded && (isSkipping || (call == nil && output.isEmpty))
    let reading: DescriptorWatch.Condition = reads ? .readable : []
    waitFor(reading.union(output.isEmpty ? [] : .writable))
  }

  private func start(_ message: Bytes) {
    call = ServiceActor.spawn { [self] in
      await answer(message) { [weak self] reply in
        self?.send(reply)
        self?.proceed()
      }
      call = nil
      proceed()
    }
  }

  private func refuse(_ error: ThumblatchError) {
    if let reply = try? errorReply(for: error) { send(reply) }
  }

  private func send(_ message: Bytes) {
    guard socket != nil else { return }
    guard output.isEmpty || (backlog < Self.backlogLimit && backlogOfUser() < 2 * Self.backlogLimit) else {
      return close()
    }
    output += message + [0]
    flush()
  }

  private func flush() {
    do {
      while let socket, !output.isEmpty { output = output.dropFirst(try socket.write(some: output)) }
      // An emptied slice would keep the bytes that were sent.
      output = []
    } catch {
      if error.code != EAGAIN { close() }
    }
  }

  private func waitFor(_ condition: DescriptorWatch.Condition) {
    guard let socket, watch?.condition != condition else { return }
    watch = (condition, DescriptorWatch(socket.number, for: condition) { [weak self] in self?.ready($0) })
  }

  /// What the client sent before it left still runs, in order and cancelled: a `Lock` takes effect, and no
  /// prompt opens.
  private func close() {
    guard let socket else { return }
    while !isSkipping, input.count <= messageLimit, let chunk = try? socket.read(), !chunk.isEmpty {
      input.append(chunk)
    }
    (self.socket, watch, output) = (nil, nil, [])
    call?.cancel()
    ServiceActor.spawn { [self, running = call] in
      await running?.value
      while let message = input.next(), message.count <= messageLimit { await answer(message) { _ in } }
      input = MessageBuffer()
      onClose(self)
    }.cancel()
  }
}
