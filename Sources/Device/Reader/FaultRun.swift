import ThumblatchModel

/// Faults in a row: how long to leave the reader closed, and which of them to log. Merely opening again does not end a run of faults.
struct FaultRun {
  private static let ceiling: Duration = .seconds(60)
  /// A fault this long after the last one starts a new run.
  private static let memory: Duration = .seconds(300)

  private(set) var faults: Int = 0
  private var lastFault: Instant?

  /// Nothing after the first fault, then half a second, doubling up to the ceiling.
  var delay: Duration {
    faults < 2 ? .zero : min(.milliseconds(500 << min(faults - 2, 16)), Self.ceiling)
  }

  /// The same, but never nothing.
  var pause: Duration { max(delay, .milliseconds(500)) }

  /// True for faults 1, 2, 4, 8 and so on.
  var isWorthLogging: Bool { faults.nonzeroBitCount == 1 }

  mutating func recordFault(at now: Instant) {
    if let lastFault, now - lastFault > Self.memory { faults = 0 }
    faults += 1
    lastFault = now
  }
}
