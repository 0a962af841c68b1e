import EventLoop
import Posix
import ThumblatchModel

/// Background work that asks a backend for news, one round at a time. However often a round is asked for,
/// they keep to an allowance. With nothing to do it has no timer.
@ServiceActor
final class Errand {
  /// How long after one round the next is due unasked.
  var interval: Duration? { didSet { if interval != oldValue { arm() } } }
  var work: (@ServiceActor () async throws -> Void)?

  private var retries: Retries
  private var allowance: Allowance
  private var isWanted: Bool = false
  private var isActive: Bool = false
  private var lastEnd: Instant = .now
  /// After a failure, and whether it was the server that asked for the wait.
  private var pause: (end: Instant, isDemanded: Bool)?
  private var timer: Task<Void, Never>?
  private var round: Task<(any Error)?, Never>?

  init(_ subject: String, allowance: Allowance = Allowance(burst: 8, thenEvery: .seconds(5))) {
    (retries, self.allowance) = (Retries(of: subject), allowance)
  }

  /// Asks for a round because there is news, which ends the errand's own backoff. A stopped errand ignores it.
  func request() {
    let isBackingOff: Bool = pause?.isDemanded == false
    guard isActive, !isWanted || isBackingOff else { return }
    isWanted = true
    if isBackingOff { pause = nil }
    arm()
  }

  func start() {
    isActive = true
    request()
  }

  func stop() {
    (isActive, isWanted) = (false, false)
    round?.cancel()
    arm()
  }

  /// Makes a round at once, for a person who waits, and returns its error. It is outside the allowance.
  @discardableResult
  func runNow() async -> (any Error)? {
    _ = await round?.value
    guard isActive else { return nil }
    if round == nil { begin() }
    return await round?.value
  }

  private func arm() {
    timer?.cancel()
    timer = nil
    guard isActive, round == nil, let due = isWanted ? .now : interval.map({ lastEnd + $0 }) else { return }
    let wait: Duration = max(due, allowance.next, pause?.end ?? due) - .now
    timer = ServiceActor.spawn { [self] in
      if wait > .zero { try? await Alarm.sleep(for: wait) }
      guard !Task.isCancelled else { return }
      allowance.use(at: .now)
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
