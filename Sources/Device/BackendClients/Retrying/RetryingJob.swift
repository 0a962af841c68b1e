import EventLoop
import Posix
import ThumblatchModel

/// Background work that asks a backend for news, one round at a time. However often a round is asked for,
/// the rounds keep to a rate limit. With nothing to do it has no timer.
@ServiceActor
package final class RetryingJob {
  /// How long after one round the next is due unasked.
  package var interval: Duration? { didSet { if interval != oldValue { arm() } } }
  package var work: (@ServiceActor () async throws -> Void)?

  private var retries: Retries
  private var limit: TokenBucket
  private var isWanted: Bool = false
  private var isActive: Bool = false
  private var lastEnd: Instant = .now
  /// After a failure, and whether it was the server that asked for the wait.
  private var pause: (end: Instant, isDemanded: Bool)?
  private var timer: Task<Void, Never>?
  private var round: Task<(any Error)?, Never>?

  package init(_ subject: String, limit: TokenBucket = TokenBucket(burst: 8, thenEvery: .seconds(5))) {
    (retries, self.limit) = (Retries(of: subject), limit)
  }

  /// Asks for a round because there is news, which ends the job's own backoff. A stopped job ignores it.
  package func request() {
    let isBackingOff: Bool = pause?.isDemanded == false
    guard isActive, !isWanted || isBackingOff else { return }
    isWanted = true
    if isBackingOff { pause = nil }
    arm()
  }

  package func start() {
    isActive = true
    request()
  }

  package func stop() {
    (isActive, isWanted) = (false, false)
    round?.cancel()
    arm()
  }

  /// Makes a round at once, for a person who waits, and returns its error. It does not count against the rate limit.
  @discardableResult
  package func runNow() async -> (any Error)? {
    _ = await round?.value
    guard isActive else { return nil }
    if round == nil { begin() }
    return await round?.value
  }

  private func arm() {
    timer?.cancel()
    timer = nil
    guard isActive, round == nil, let due = isWanted ? .now : interval.map({ lastEnd + $0 }) else { return }
    let wait: Duration = max(due, limit.next, pause?.end ?? due) - .now
    timer = ServiceActor.spawn { [self] in
      if wait > .zero { try? await Alarm.sleep(for: wait) }
      guard !Task.isCancelled else { return }
      limit.use(at: .now)
      begin()
    }
  }

  private func begin() {
    timer?.cancel()
    (timer, isWanted) = (nil, false)
    round = ServiceActor.spawn { [self] in
      var failure: (any Error)?
      do {
        try await work?()
        retries.succeeded()
        retries.startOver()
        pause = nil
      } catch  where !Task.isCancelled {
        pause = (.now + retries.failed(error), (error as? ThumblatchError)?.retryAfter != nil)
        (isWanted, failure) = (isActive, error)
      } catch {}
      (round, lastEnd) = (nil, .now)
      arm()
      return failure
    }
  }
}
