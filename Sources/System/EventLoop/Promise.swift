/// A value that arrives once, for any number of tasks on the service loop.
@ServiceActor
public final class Promise<Value: Sendable> {
  public private(set) var resolved: Value?
  private var waiters: [CheckedContinuation<Value, Never>] = []

  public init() {}

  /// Only the first value counts.
  public func resolve(_ value: Value) {
    guard resolved == nil else { return }
    resolved = value
    for waiter in waiters { waiter.resume(returning: value) }
    waiters = []
  }

  /// Waits for the value. If the task is cancelled, `onCancel` runs and must see to it that one comes.
  public func value(onCancel: @escaping @ServiceActor () -> Void = {}) async -> Value {
    if let resolved { return resolved }
    return await withTaskCancellationHandler {
      await withCheckedContinuation { waiter in
        // The task may have left the loop on its way here, and the value may have come meanwhile.
        if let resolved { waiter.resume(returning: resolved) } else { waiters.append(waiter) }
      }
    } onCancel: {
      ServiceActor.post(onCancel)
    }
  }
}
