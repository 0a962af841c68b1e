import CLinux
import Glibc
import ThumblatchModel

/// How this process was started, and what keeps its memory to itself.
public enum OwnProcess {
  /// The arguments after the program's name. Swift's own list is empty once a preloaded library has changed
  /// the environment, and a program must not then run on its defaults.
  public static func arguments() throws(SystemError) -> [String] {
    guard CommandLine.arguments.isEmpty else { return Array(CommandLine.arguments.dropFirst()) }
    let line: Bytes =
      try Descriptor(opening: "/proc/self/cmdline", flags: O_RDONLY).readAll(limit: .max - 1) ?? []
    return line.split(separator: 0, omittingEmptySubsequences: false).dropLast().dropFirst().map {
      String(decoding: $0, as: UTF8.self)
    }
  }

  /// No core dump is written, and only root can attach or read the memory.
  public static func forbidDumps() throws(SystemError) {
    var none = rlimit(rlim_cur: 0, rlim_max: 0)
    try systemCall("switch core dumps off") { setrlimit(__rlimit_resource_t(RLIMIT_CORE.rawValue), &none) }
    try systemCall("switch core dumps off") { linux_prctl(PR_SET_DUMPABLE, 0) }
  }

  /// Keeps every page out of swap from its first use. False where only a limited amount may be locked,
  /// because allocations would start to fail at that limit.
  public static func lockMemory() -> Bool {
    let resource = __rlimit_resource_t(__RLIMIT_MEMLOCK.rawValue)
    var limit = rlimit()
    guard getrlimit(resource, &limit) == 0 else { return false }
    // Under a limit of zero, locking works only with CAP_IPC_LOCK, which lifts the limit.
    limit.rlim_cur = limit.rlim_max == .max ? .max : 0
    return setrlimit(resource, &limit) == 0 && mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0
  }

  /// Gives large blocks back to the system when they are freed. Left to itself, glibc would keep the 19 MiB of
  /// one PIN check for good. A few MiB stay, since faulting them in again would slow every search.
  public static func returnLargeBlocks() {
    mallopt(M_MMAP_THRESHOLD, 1 << 20)
    mallopt(M_TRIM_THRESHOLD, 3 << 20)
  }

  /// Gives the system back the heap's free pages, after work that has left many of them between the ones in use.
  public static func returnFreeMemory() { malloc_trim(0) }

  /// Whether a debugger is attached to any thread.
  public static var isTraced: Bool {
    ((try? Files.names(in: "/proc/self/task")) ?? []).contains { thread in
      lines(of: "/proc/self/task/\(thread)/status").contains {
        $0.starts(with: "TracerPid:".utf8) && !$0.elementsEqual("TracerPid:\t0".utf8)
      }
    }
  }

  /// Whether the system has any swap space.
  public static var canBeSwapped: Bool { lines(of: "/proc/swaps").count > 1 }

  /// As bytes, because every `status` reads these, and finding the characters of a text takes far longer.
  private static func lines(of path: String) -> [ArraySlice<UInt8>] {
    ((try? Files.read(path, limit: 1 << 20)) ?? []).split(separator: UInt8(ascii: "\n"))
  }
}
