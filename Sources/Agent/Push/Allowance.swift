import ThumblatchModel

/// Lets something happen a few times at once, and after that once in each period.
struct Allowance {
  private let period: Duration
  private let slack: Duration
  /// When everything that was used has been earned again.
  private var fullAt: Instant = Instant(sinceBoot: .zero)

  init(burst: Int, thenEvery period: Duration) { (self.period, slack) = (period, period * (burst - 1)) }

  /// The earliest time for the next use.
  var next: Instant { fullAt + (.zero - slack) }

  mutating func use(at now: Instant) { fullAt = max(fullAt, now) + period }
}
