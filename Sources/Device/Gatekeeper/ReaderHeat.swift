import Glibc
import ThumblatchModel

/// Follows libfprint's model of a reader's heat, whose level libfprint does not show.
///
/// The level rises towards 1 while the reader is on, and falls towards 0 while it is off. At the cut-off libfprint
/// refuses to scan for minutes. The constants are those of its `fp-device-private.h`.
struct ReaderHeat {
  /// The time constants, in seconds.
  private static let rising: Double = 180
  private static let falling: Double = 540
  /// libfprint starts here whenever it finds the reader afresh, so the estimate never goes lower.
  private static let start: Double = 1 / (exp(1) + 1)
  private static let cutOff: Double = 1 - start
  /// Keeps the logarithms finite for a driver that never switches off.
  private static let highest: Double = 0.99

  private var isOn: Bool = false
  private var lastChange: (level: Double, at: Instant)?

  mutating func notePower(isOn: Bool, at now: Instant) {
    (lastChange, self.isOn) = ((level(at: now), now), isOn)
  }

  /// How long the reader could stay on from now before the cut-off. Beyond the cut-off it is negative.
  func room(at now: Instant) -> Duration {
    let seconds: Double = Self.rising * log((1 - level(at: now)) / (1 - Self.cutOff))
    return .milliseconds(Int((seconds * 1000).rounded(.down)))
  }

  /// How long the reader must be off until it has that much room.
  func rest(forRoom wanted: Duration, at now: Instant) -> Duration {
    guard room(at: now) < wanted else { return .zero }
    let target: Double = 1 - (1 - Self.cutOff) * exp(wanted / .seconds(Self.rising))
    let seconds: Double = Self.falling * log(level(at: now) / max(target, Self.start))
    return .milliseconds(Int(seconds * 1000) + 1)
  }

  private func level(at now: Instant) -> Double {
    guard let (level, then) = lastChange else { return Self.start }
    // libfprint's clock stands still while the device sleeps.
    let seconds: Double = max((now - then - (now.asleep - then.asleep)) / .seconds(1), 0)
    return isOn
      ? min(1 - (1 - level) * exp(-seconds / Self.rising), Self.highest)
      : max(level * exp(-seconds / Self.falling), Self.start)
  }
}
