import Glibc

enum StandardStreams {
  /// Makes a closed stream or a broken pipe an ordinary error.
  static func prepare() {
    signal(SIGPIPE, SIG_IGN)
    // A free number would go to the agent's socket. Opened the wrong way round, the stream still fails.
    for (number, mode) in [(STDIN_FILENO, O_WRONLY), (STDOUT_FILENO, O_RDONLY), (STDERR_FILENO, O_RDONLY)]
    where fcntl(number, F_GETFD) == -1 {
      _ = open("/dev/null", mode)
    }
  }

  static var inputIsTerminal: Bool { isatty(STDIN_FILENO) == 1 }
  static var outputIsTerminal: Bool { isatty(STDOUT_FILENO) == 1 }
}
