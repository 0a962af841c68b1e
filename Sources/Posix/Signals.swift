import Glibc

/// The signals that ask a server to stop, taken by one waiting thread instead of a handler.
public struct StopSignals {
  private var set: sigset_t = sigset_t()

  /// Make this before any thread starts, since threads inherit which signals are blocked.
  public init() {
    sigemptyset(&set)
    for number in [SIGTERM, SIGINT] { sigaddset(&set, number) }
    pthread_sigmask(SIG_BLOCK, &set, nil)
    signal(SIGPIPE, SIG_IGN)
  }

  public func wait() {
    var (set, number) = (set, Int32(0))
    sigwait(&set, &number)
  }
}
