import CLinux
import Glibc
import Posix
import ThumblatchModel

/// A signal asked the demo to stop.
struct Interrupted: Error {}

/// Turns signals into input, so that the demo is never killed before it has cleaned up.
final class Signals {
  private let stops: Descriptor
  /// Readable once a child has ended.
  let children: Descriptor

  init() throws(SystemError) {
    // If it is inherited as ignored, no child's end is reported.
    signal(SIGCHLD, SIG_DFL)
    stops = try .diverting(signals: [SIGHUP, SIGINT, SIGQUIT, SIGTERM])
    children = try .diverting(signals: [SIGCHLD])
  }

  /// The first of `descriptors` to have input.
  @discardableResult
  func wait(for descriptors: [Descriptor], until deadline: Instant, _ what: String) throws -> Descriptor {
    guard let ready = try Descriptor.firstReadable(of: [stops] + descriptors, until: deadline) else {
      throw Surprise("it waited in vain for \(what)")
    }
    guard ready !== stops else { throw Interrupted() }
    return ready
  }

  func waitForStop() throws(SystemError) { _ = try Descriptor.firstReadable(of: [stops]) }
}
