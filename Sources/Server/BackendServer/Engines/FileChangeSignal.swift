import Dispatch
import Glibc
import Posix

/// How a command tells the server that it has queued pushes in an SQLite database: it updates the file's
/// modification time, which the server watches with inotify.
///
/// Neither side opens the file, because closing it again would drop SQLite's locks.
struct FileChangeSignal: Sendable {
  let path: String

  /// If this fails, the server finds the pushes at its next poll.
  func send() { utimes(path, nil) }

  /// Calls `handler` on `queue` after one or more signals, until the source is cancelled.
  func listen(on queue: DispatchQueue, _ handler: @escaping @Sendable () -> Void) throws(SystemError)
    -> any DispatchSourceProtocol
  {
    let doing: String = "watch \(path)"
    let events = Descriptor(
      owning: try systemCall(doing) { inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC)) },
      name: "an inotify watch")
    try systemCall(doing) { inotify_add_watch(events.number, path, UInt32(IN_ATTRIB)) }
    let source: any DispatchSourceRead = DispatchSource.makeReadSource(
      fileDescriptor: events.number, queue: queue)
    source.setEventHandler {
      _ = try? events.read()
      handler()
    }
    // Dispatch needs the descriptor until then.
    source.setCancelHandler { withExtendedLifetime(events) {} }
    source.activate()
    return source
  }
}
