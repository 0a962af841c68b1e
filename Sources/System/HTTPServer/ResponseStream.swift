import Dispatch
import Posix
import Synchronization
import ThumblatchModel

/// A body that is written piece by piece, from any thread. While it has nothing to send it costs no work.
public final class ResponseStream: Sendable {
  enum Piece {
    case bytes(Bytes)
    case nothingYet, end, failure
  }

  private struct State {
    var unsent: ArraySlice<UInt8> = []
    var hasEnded: Bool = false
    var suspended: Connection?
    /// Whether its source has given all that it has.
    var isWhole: Bool = false

    mutating func wake() {
      suspended?.resume()
      suspended = nil
    }
  }

  /// All sources share one thread, so that downloads cannot crowd requests out.
  private static let sources: DispatchQueue = DispatchQueue(label: "downloads")
  private static let made: Atomic<UInt64> = Atomic(0)

  /// Unlike an address, it is never used again.
  let serial: UInt64 = made.wrappingAdd(1, ordering: .relaxed).newValue
  private let state: Mutex<State> = Mutex(State())
  private let unsentLimit: Int
  private let onClose: @Sendable (ResponseStream) -> Void
  private let source: (@Sendable () throws -> Bytes?)?

  /// `onClose` runs once, on the network thread, when the connection is done with the stream.
  public init(unsentLimit: Int, onClose: @escaping @Sendable (ResponseStream) -> Void) {
    self.unsentLimit = unsentLimit
    self.onClose = onClose
    source = nil
  }

  /// A body that is made only as fast as the client takes it. `source` gives the next part, or nil after the last, and
  /// may block. If it throws or the server stops, the connection is cut, so that the client cannot take the body for whole.
  public init(from source: @escaping @Sendable () throws -> Bytes?) {
    (unsentLimit, onClose, self.source) = (.max, { _ in }, source)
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
        defer { state.unsent = state.unsent.count > count ? state.unsent.dropFirst(count) : [] }
        return .bytes(Bytes(state.unsent.prefix(count)))
      }
      guard !state.hasEnded else { return source == nil || state.isWhole ? .end : .failure }
      connection.suspend()
      state.suspended = connection
      if let source { Self.sources.async { [self] in draw(from: source) } }
      return .nothingYet
    }
  }

  private func draw(from source: () throws -> Bytes?) {
    do {
      if let part = try source() { return write(part) }
      state.withLock { $0.isWhole = !$0.hasEnded }
    } catch {
      Log.error("a download was cut off: \(error)")
    }
    end()
  }

  func close() {
    state.withLock { $0 = State(hasEnded: true) }
    onClose(self)
  }
}
