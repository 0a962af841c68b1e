import EventLoop
import Synchronization
import ThumblatchModel

/// The caller's side of one request. It ends once, often well before the device has wound down.
@ReaderActor
final class Call<Value: Sendable> {
  /// An ordinary touch is over sooner, so nobody is told to lift a finger that they are lifting anyway.
  private static var liftAdviceDelay: Duration { .seconds(1) }

  private enum LiftAdvice {
    case notNeeded
    case tooEarly(Timeout)
    case due
  }

  private let keeper: Keeper
  private let progress: @Sendable (ScanProgress) -> Void
  /// Set on the cancelling thread, so that no verdict gets in while the cancel travels to the loop.
  private let isCancelled: Atomic<Bool> = Atomic(false)
  private var waiter: CheckedContinuation<Result<Value, ReaderError>, Never>?
  private var liftAdvice: LiftAdvice = .notNeeded
  private var hasArmed: Bool = false

  /// Called when the caller has been answered.
  var onEnd: (() -> Void)?

  init(_ keeper: Keeper, progress: @escaping @Sendable (ScanProgress) -> Void = { _ in }) {
    self.keeper = keeper
    self.progress = progress
  }

  var isOver: Bool { waiter == nil || isCancelled.load(ordering: .acquiring) }

  /// Runs `work` in its turn, and returns as soon as that calls `end` or this task is cancelled.
  func run(_ work: @escaping @ReaderActor () async throws(ReaderError) -> Void) async throws(ReaderError)
    -> Value
  {
    try await withTaskCancellationHandler {
      await withCheckedContinuation { waiter in
        self.waiter = waiter
        keeper.takeTurn {
          do throws(ReaderError) { try await work() } catch { self.end(.failure(error)) }
        }
      }
    } onCancel: {
      isCancelled.store(true, ordering: .releasing)
      ReaderActor.spawn { self.end(.failure(.cancelled)) }
    }.get()
  }

  /// False if the caller does not get `result`, having cancelled or been answered already.
  @discardableResult
  func end(_ result: Result<Value, ReaderError>) -> Bool {
    guard let waiter else { return false }
    let isWanted: Bool = !isOver
    (self.waiter, liftAdvice) = (nil, .notNeeded)
    if hasArmed { keeper.isScanning = false }
    onEnd?()
    waiter.resume(returning: isWanted ? result : .failure(.cancelled))
    return isWanted
  }

  func report(_ event: ScanProgress) {
    if !isOver { progress(event) }
  }

  /// A touch is wanted, but the reader is not ready for it yet.
  func expectTouch() {
    liftAdvice = .tooEarly(
      Timeout(after: Self.liftAdviceDelay) { [weak self] in
        guard let self else { return }
        liftAdvice = .due
        if keeper.feelsFinger { fingerIsInTheWay() }
      })
  }

  func fingerIsInTheWay() {
    guard case .due = liftAdvice else { return }
    liftAdvice = .notNeeded
    report(.retry(.removeFinger))
  }

  func askForTouch() {
    guard !isOver else { return }
    (liftAdvice, hasArmed) = (.notNeeded, true)
    keeper.isScanning = true
    progress(.touch)
  }
}
