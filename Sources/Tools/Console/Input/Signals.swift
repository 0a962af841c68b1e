import CLinux
import Glibc
import Posix
import ThumblatchModel

/// The signals that end, stop or resize the console, read from a descriptor so that it can tidy up first.
struct Signals {
  let descriptor: Descriptor

  init() throws(SystemError) {
    descriptor = try .diverting(signals: [
      SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH,
    ])
  }

  /// Throws for a signal that ends or stops the console. The others only ask for a new picture.
  func take() throws {
    let record: Bytes = try descriptor.read(upTo: MemoryLayout<signalfd_siginfo>.size)
    let number: Int32 = record.withUnsafeBytes { $0.loadUnaligned(as: Int32.self) }
    if number == SIGTSTP { throw Interruption.suspended }
    if number != SIGWINCH, number != SIGCONT { throw Interruption.signal(number) }
  }

  /// Returns when the shell lets the program go on.
  static func stop() { raise(SIGSTOP) }

  /// Ends the program as the signal would have.
  static func die(of number: Int32) -> Never {
    var set = sigset_t()
    sigemptyset(&set)
    sigaddset(&set, number)
    signal(number, SIG_DFL)
    raise(number)
    pthread_sigmask(SIG_UNBLOCK, &set, nil)
    exit(128 + number)
  }
}
