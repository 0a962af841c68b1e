import CLinux
import Glibc

extension Descriptor {
  /// Blocks these signals, and has them to read instead. Call it before any thread starts.
  public static func diverting(signals numbers: [Int32]) throws(SystemError) -> Descriptor {
    var set = sigset_t()
    sigemptyset(&set)
    for number in numbers { sigaddset(&set, number) }
    try systemCall("block signals") { sigprocmask(SIG_BLOCK, &set, nil) }
    return Descriptor(
      owning: try systemCall("watch signals") { signalfd(-1, &set, Int32(SFD_CLOEXEC)) }, name: "signals")
  }
}
