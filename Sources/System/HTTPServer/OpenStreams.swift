import CMicroHTTPD
import Dispatch
import Glibc
import Posix
import Synchronization

/// Ends a stream when its client hangs up, or the server stops.
///
/// libmicrohttpd does not watch a suspended connection, so it would hold on to it until a write failed.
final class OpenStreams: Sendable {
  private struct State {
    var streams: [UInt64: ResponseStream] = [:]
    var isStopping: Bool = false
  }

  private let state: Mutex<State> = Mutex(State())
  /// An epoll set. A socket leaves it by being closed.
  private let sockets: Descriptor
  private nonisolated(unsafe) let source: any DispatchSourceRead

  init() throws(SystemError) {
    sockets = Descriptor(
      owning: try systemCall("watch for hang-ups") { hangups_open() }, name: "an epoll set")
    source = DispatchSource.makeReadSource(
      fileDescriptor: sockets.number, queue: DispatchQueue(label: "hang-ups"))
    source.setEventHandler { [weak self] in self?.endAbandoned() }
    // Dispatch needs the descriptor until then.
    source.setCancelHandler { [sockets] in withExtendedLifetime(sockets) {} }
    source.activate()
  }

  deinit { source.cancel() }

  func add(_ stream: ResponseStream, on connection: Connection) {
    let isKept: Bool = state.withLock { state in
      state.streams[stream.serial] = stream
      return !state.isStopping
    }
    if !isKept || hangups_add(sockets.number, connection.handle, stream.serial) != 0 { stream.end() }
  }

  func remove(_ stream: ResponseStream) { state.withLock { $0.streams[stream.serial] = nil } }

  /// And each that is added later.
  func endAll() {
    state.withLock { state in
      state.isStopping = true
      for stream in state.streams.values { stream.end() }
    }
  }

  private func endAbandoned() {
    var tag: UInt64 = 0
    while hangups_next(sockets.number, &tag) == 1 {
      state.withLock { $0.streams[tag] }?.end()
    }
  }
}
