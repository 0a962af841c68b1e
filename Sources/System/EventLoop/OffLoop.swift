import Glibc
import Synchronization

/// Gives work that blocks a thread for as long as it takes, since nothing may block a loop. Dispatch's pool,
/// once woken, would stay.
public func offLoop<Value: Sendable>(
  isolation: isolated (any Actor)? = #isolation, _ work: @escaping @Sendable () -> Value
) async -> Value {
  await withCheckedContinuation { continuation in
    if let thread = Job({ continuation.resume(returning: work()) }).start() { pthread_detach(thread) }
  }
}

/// Does `first` on a new thread while this one does `second`. It blocks, so it is for work that is off the loops already.
public func onTwoThreads<Value: Sendable>(_ first: @escaping @Sendable () -> Value, _ second: () -> Value)
  -> (Value, Value)
{
  let result = Mutex<Value?>(nil)
  let thread: pthread_t? = Job { result.withLock { $0 = first() } }.start()
  let own: Value = second()
  if let thread { pthread_join(thread, nil) }
  return (result.withLock { $0 } ?? first(), own)
}

private final class Job {
  private let body: @Sendable () -> Void

  init(_ body: @escaping @Sendable () -> Void) { self.body = body }

  /// Returns the thread, to be joined or detached. If the system has none to spare, it runs the job here instead.
  func start() -> pthread_t? {
    let job: Unmanaged<Job> = .passRetained(self)
    var thread = pthread_t()
    let status: Int32 = pthread_create(
      &thread, nil,
      { job in
        if let job { Unmanaged<Job>.fromOpaque(job).takeRetainedValue().body() }
        return nil
      }, job.toOpaque())
    if status == 0 { return thread }
    job.takeRetainedValue().body()
    return nil
  }
}
