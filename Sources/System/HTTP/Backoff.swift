/// The waits between the agent's own retries. They double, and each is drawn from the upper half of its
/// span, so that a fleet does not come back in step.
public struct Backoff: Sendable {
  private let first: Duration
  private let ceiling: Duration
  /// Failures in a row.
  public private(set) var failures: Int = 0

  public init(from first: Duration, to ceiling: Duration) { (self.first, self.ceiling) = (first, ceiling) }

  /// Counts a failure. The wait is never shorter than the server asked for.
  public mutating func next(retryAfter: Duration? = nil, jitter: Double = .random(in: 0.5...1)) -> Duration {
    let span: Duration = min(first * (1 << min(failures, 24)), ceiling)
    failures += 1
    return max(span * jitter, retryAfter ?? .zero)
  }

  public mutating func reset() { failures = 0 }
}
