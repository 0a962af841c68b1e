import Glibc
import ThumblatchModel

extension Descriptor {
  /// Blocks until one of `descriptors` has input or has ended, and returns the first such. Nil at `deadline`.
  public static func firstReadable(
    of descriptors: [Descriptor], until deadline: Instant? = nil
  ) throws(SystemError) -> Descriptor? {
    var entries: [pollfd] = descriptors.map { pollfd(fd: $0.number, events: Int16(POLLIN), revents: 0) }
    try systemCall("wait for input") {
      let wait: Int32 = deadline.map { Int32(clamping: max(0, ($0 - .now).wholeMilliseconds)) } ?? -1
      return poll(&entries, nfds_t(entries.count), wait)
    }
    return zip(descriptors, entries).first { $1.revents != 0 }?.0
  }
}
