import CSystemd
import Glibc
import Posix
import ThumblatchModel

/// What systemd hands to a service and hears from it. Without systemd there is nothing to get, and telling does nothing.
public enum ServiceManager {
  public enum News: String {
    case ready = "READY=1"
    case reloading = "RELOADING=1"
    case stopping = "STOPPING=1"
    case alive = "WATCHDOG=1"
  }

  /// `status` is the line that `systemctl status` shows.
  public static func tell(_ news: News, status: String? = nil) {
    sd_notify(0, news.rawValue + (status.map { "\nSTATUS=\($0.printable)" } ?? ""))
  }

  /// How long the manager waits for `.alive` before it ends the process.
  public static var watchdogTimeout: Duration? {
    var microseconds: UInt64 = 0
    return sd_watchdog_enabled(0, &microseconds) > 0 ? .microseconds(microseconds) : nil
  }

  /// The listener of a socket unit, non-blocking. Call it once, before any thread starts: it changes the environment.
  public static func takeListener() throws(SystemError) -> Descriptor? {
    let count: Int32 = sd_listen_fds(1)
    guard count != 0 else { return nil }
    let doing: String = "take over the socket unit's socket, which must be one listening Unix stream socket"
    guard count == 1, sd_is_socket_unix(SD_LISTEN_FDS_START, Int32(SOCK_STREAM.rawValue), 1, nil, 0) > 0
    else {
      throw SystemError(code: count < 0 ? -count : EINVAL, doing: doing)
    }
    try systemCall(doing) { fcntl(SD_LISTEN_FDS_START, F_SETFL, O_NONBLOCK) }
    return Descriptor(owning: SD_LISTEN_FDS_START, name: "the socket unit's socket")
  }
}
