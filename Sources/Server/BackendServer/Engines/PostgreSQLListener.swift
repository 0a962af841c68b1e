import Dispatch
import Glibc
import Posix
import PostgreSQL
import ThumblatchModel

/// Hears NOTIFY on a connection of its own, which it makes again when it is lost. Use it only on `queue`.
final class PostgreSQLListener: @unchecked Sendable {
  static let channel: String = "thumblatch_pushes"

  private let address: Address
  private let queue: DispatchQueue
  private let handler: @Sendable () -> Void
  private var source: (any DispatchSourceRead)?
  private var isStopped: Bool = false
  private var isLost: Bool = false

  init(address: Address, queue: DispatchQueue, handler: @escaping @Sendable () -> Void) {
    self.address = address
    self.queue = queue
    self.handler = handler
  }

  func connect() {
    guard !isStopped else { return }
    do {
      let connection = try PostgreSQLConnection(to: address)
      try connection.session.execute("LISTEN \(Self.channel)")
      // libpq closes its own descriptor when the connection fails, while Dispatch would still be watching it.
      let socket = Descriptor(
        owning: try systemCall("watch the database") { fcntl(connection.session.socket, F_DUPFD_CLOEXEC, 0) },
        name: "the database's socket")
      let source: any DispatchSourceRead = DispatchSource.makeReadSource(
        fileDescriptor: socket.number, queue: queue)
      source.setEventHandler { [self] in read(connection, on: socket) }
      source.setCancelHandler { withExtendedLifetime(socket) {} }
      source.activate()
      self.source = source
      if isLost { Log.info("listening to the database again") }
      isLost = false
      // Signals may have been sent while there was no connection.
      handler()
    } catch {
      retry(after: error)
    }
  }

  func stop() {
    isStopped = true
    source?.cancel()
    source = nil
  }

  /// Reads all there is. A dying server sends a warning and hangs up, and Dispatch reports the two only once.
  private func read(_ connection: PostgreSQLConnection, on socket: Descriptor) {
    do {
      var wasSignalled: Bool = false
      repeat {
        wasSignalled = try connection.session.takeNotifications() || wasSignalled
      } while try Descriptor.firstReadable(of: [socket], until: .now) != nil
      if wasSignalled { handler() }
    } catch {
      retry(after: error)
    }
  }

  private func retry(after error: any Error) {
    source?.cancel()
    source = nil
    if !isLost { Log.warning("cannot listen to the database, and will keep trying: \(error)") }
    isLost = true
    queue.asyncAfter(deadline: .now() + .seconds(1)) { [self] in connect() }
  }
}
