import EventLoop
import Glibc
import Posix
import ThumblatchModel

/// Passes on what the reader's process prints. Drivers write warnings at each fault, which a broken reader would repeat
/// all night, so a run of lines is thinned like a run of faults.
@ReaderActor
final class DriverLog {
  /// Enough for all that one fault brings with it.
  private static let alwaysWritten: Int = 8
  private static let longestLine: Int = 500
  /// Whoever asks GLib for debug messages wants them all.
  private static let isDebugging: Bool = getenv("G_MESSAGES_DEBUG") != nil

  private var lines: FaultRun = FaultRun()
  private var unfinished: Bytes = []

  nonisolated init() {}

  func add(_ bytes: Bytes) {
    let parts: [ArraySlice<UInt8>] = (unfinished + bytes).split(
      separator: 10, omittingEmptySubsequences: false)
    unfinished = Bytes(parts.last?.prefix(Self.longestLine) ?? [])
    for line in parts.dropLast() where !line.isEmpty {
      lines.recordFault(at: .now)
      guard Self.isDebugging || lines.faults <= Self.alwaysWritten || lines.isWorthLogging else { continue }
      Log.warning("reader: \(String(decoding: line.prefix(Self.longestLine), as: UTF8.self))")
    }
  }
}
