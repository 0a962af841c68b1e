/// A reading of the boot clock, which counts sleep and cannot be set.
public struct Instant: Sendable, Hashable, Comparable {
  public var sinceBoot: Duration
  /// How much of `sinceBoot` the device spent asleep.
  public var asleep: Duration

  public init(sinceBoot: Duration, asleep: Duration = .zero) {
    self.sinceBoot = sinceBoot
    self.asleep = asleep
  }

  public static func < (left: Instant, right: Instant) -> Bool { left.sinceBoot < right.sinceBoot }
  public static func == (left: Instant, right: Instant) -> Bool { left.sinceBoot == right.sinceBoot }
  public func hash(into hasher: inout Hasher) { hasher.combine(sinceBoot) }
  public static func - (left: Instant, right: Instant) -> Duration { left.sinceBoot - right.sinceBoot }

  public static func + (start: Instant, span: Duration) -> Instant {
    Instant(sinceBoot: start.sinceBoot + span, asleep: start.asleep)
  }
}
