import Glibc

/// Reads a reply of `size` bytes. A long one gets a thread for as long as that takes, since nothing may
/// block the service loop. Dispatch's pool, once woken, would stay.
func reading<Value: Sendable>(
  size: Int, isolation: isolated (any Actor)? = #isolation, _ read: @escaping @Sendable () -> Value
) async -> Value {
  guard size > Job.longestOnLoop else { return read() }
  return await withCheckedContinuation { continuation in
    Job { continuation.resume(returning: read()) }.start()
  }
}

private final class Job {
  static let longestOnLoop: Int = 4 << 10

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
