import ThumblatchModel

/// A rate limit: it lets something happen a few times at once, and after that once in each period.
package struct TokenBucket {
  private let period: Duration
  private let slack: Duration
  /// When the bucket will be full again.
  private var fullAt: Instant = Instant(sinceBoot: .zero)

  package init(burst: Int, thenEvery period: Duration) {
    (self.period, slack) = (period, period * (burst - 1))
  }

  /// The earliest time for the next use.
  package var next: Instant { fullAt + (.zero - slack) }

  package mutating func use(at now: Instant) { fullAt = max(fullAt, now) + period }
}
