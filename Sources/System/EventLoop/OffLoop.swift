import Glibc

/// Gives work that blocks a thread for as long as it takes, since nothing may block a loop. Dispatch's pool,
/// once woken, would stay.
public func offLoop<Value: Sendable>(
  isolation: isolated (any Actor)? = #isolation, _ work: @escaping @Sendable () -> Value
) async -> Value {
  await withCheckedContinuation { continuation in
    Job { continuation.resume(returning: work()) }.start()
  }
}

private final class Job {
  private let body: @Sendable () -> Void

  init(_ body: @escaping @Sendable () -> Void) { self.body = body }

  /// Runs it here if the system has no thread to spare.
  func start() {
    let job: Unmanaged<Job> = .passRetained(self)
    var thread = pthread_t()
    let status: Int32 = pthread_create(
      &thread, nil,
      { job in
        if let job { Unmanaged<Job>.fromOpaque(job).takeRetainedValue().body() }
        return nil
      }, job.toOpaque())
    guard status == 0 else { return job.takeRetainedValue().body() }
    pthread_detach(thread)
  }
}
