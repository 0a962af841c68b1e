import Dispatch
import Glibc
import Posix

/// How any process tells the server that it has left pushes: it touches the database file.
///
/// Neither side opens the file, because closing it again would drop SQLite's locks.
struct Doorbell: Sendable {
  let path: String

  /// A ring that fails is made up for by the server's next sweep.
  func ring() { utimes(path, nil) }

  /// Calls `handler` on `queue` after one or more rings, until the source is cancelled.
  func listen(on queue: DispatchQueue, _ handler: @escaping @Sendable () -> Void) throws(SystemError)
    -> any DispatchSourceProtocol
  {
    let doing: String = "watch \(path)"
    let rings = Descriptor(
      owning: try systemCall(doing) { inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC)) },
      name: "an inotify watch")
    try systemCall(doing) { inotify_add_watch(rings.number, path, UInt32(IN_ATTRIB)) }
    let source: any DispatchSourceRead = DispatchSource.makeReadSource(
      fileDescriptor: rings.number, queue: queue)
    source.setEventHandler {
      _ = try? rings.read()
      handler()
    }
    // Dispatch needs the descriptor until then.
    source.setCancelHandler { withExtendedLifetime(rings) {} }
    source.activate()
    return source
  }
}
