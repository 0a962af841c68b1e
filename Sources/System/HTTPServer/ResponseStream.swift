import Synchronization
import ThumblatchModel

/// A body that is written piece by piece, from any thread. While it has nothing to send it costs no work.
public final class ResponseStream: Sendable {
  enum Piece {
    case bytes(Bytes)
    case nothingYet, end
  }

  private struct State {
    var unsent: Bytes = []
    var hasEnded: Bool = false
    var suspended: Connection?

    mutating func wake() {
      suspended?.resume()
      suspended = nil
    }
  }

  private static let made: Atomic<UInt64> = Atomic(0)

  /// Unlike an address, it is never used again.
  let serial: UInt64 = made.wrappingAdd(1, ordering: .relaxed).newValue
  private let state: Mutex<State> = Mutex(State())
  private let unsentLimit: Int
  private let onClose: @Sendable (ResponseStream) -> Void

  /// `onClose` runs once, on the network thread, when the connection is done with the stream.
  public init(unsentLimit: Int, onClose: @escaping @Sendable (ResponseStream) -> Void) {
    self.unsentLimit = unsentLimit
    self.onClose = onClose
  }

  /// Ends the stream instead if the client has fallen too far behind.
  public func write(_ bytes: Bytes) {
    state.withLock { state in
      if state.unsent.count + bytes.count > unsentLimit { state.hasEnded = true }
      if !state.hasEnded { state.unsent += bytes }
      state.wake()
    }
  }

  /// What has been written is still sent.
  public func end() {
    state.withLock { state in
      state.hasEnded = true
      state.wake()
    }
  }

  /// With `nothingYet`, the connection is suspended until there is more.
  func next(upTo count: Int, for connection: Connection) -> Piece {
    state.withLock { state in
      guard state.unsent.isEmpty else {
        defer { state.unsent = Bytes(state.unsent.dropFirst(count)) }
        return .bytes(Bytes(state.unsent.prefix(count)))
      }
      guard !state.hasEnded else { return .end }
      connection.suspend()
      state.suspended = connection
      return .nothingYet
    }
  }

  func close() {
    state.withLock { $0 = State(hasEnded: true) }
    onClose(self)
  }
}
