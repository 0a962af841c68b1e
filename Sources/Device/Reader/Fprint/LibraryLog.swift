import CFprint
import Posix
import Synchronization
import ThumblatchModel

/// libfprint's drivers write warnings of their own at each fault, which a broken reader would repeat all night.
enum LibraryLog {
  /// Enough for all that one fault brings with it.
  private static let alwaysWritten: Int = 8
  private static let lines: Mutex<FaultRun> = Mutex(FaultRun())

  /// GLib takes one writer for the whole process, so this runs at its first use only.
  static let limit: Void = g_log_set_writer_func(
    { level, fields, count, _ in
      let repeating: Int32 =
        G_LOG_LEVEL_CRITICAL.rawValue | G_LOG_LEVEL_WARNING.rawValue | G_LOG_LEVEL_MESSAGE.rawValue
      guard level.rawValue & repeating == 0 || LibraryLog.admits() else { return G_LOG_WRITER_HANDLED }
      return g_log_writer_default(level, fields, count, nil)
    }, nil, nil)

  private static func admits() -> Bool {
    lines.withLock { run in
      run.recordFault(at: .now)
      return run.faults <= alwaysWritten || run.isWorthLogging
    }
  }
}
