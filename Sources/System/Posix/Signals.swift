import Glibc

/// The signals that ask a server to stop, taken by one waiting thread instead of a handler.
public struct StopSignals {
  private var set: sigset_t = sigset_t()

  /// Make this before any thread starts, since threads inherit which signals are blocked.
  /// With `reloads`, SIGHUP is taken too.
  public init(reloads: Bool = false) {
    sigemptyset(&set)
    for number in [SIGTERM, SIGINT] + (reloads ? [SIGHUP] : []) { sigaddset(&set, number) }
    pthread_sigmask(SIG_BLOCK, &set, nil)
    signal(SIGPIPE, SIG_IGN)
  }

  public func wait(onReload: () -> Void = {}) {
    var (set, number) = (set, Int32(0))
    while sigwait(&set, &number) == 0, number == SIGHUP { onReload() }
  }
}
