import Dispatch
import Synchronization

/// Runs blocking jobs in the order of their arrival, a bounded number at a time.
final class Workers: Sendable {
  private let arrivals: DispatchQueue = DispatchQueue(label: "arrivals")
  private let freeSeats: DispatchSemaphore
  private let unfinished: DispatchGroup = DispatchGroup()
  private let isOpen: Mutex<Bool> = Mutex(true)

  init(count: Int) { freeSeats = DispatchSemaphore(value: count) }

  /// Calls `prepare` and queues `job`. Once closed it does neither, and returns false.
  func submit(after prepare: () -> Void, _ job: @escaping @Sendable () -> Void) -> Bool {
    isOpen.withLock { isOpen in
      guard isOpen else { return false }
      prepare()
      arrivals.async(group: unfinished) { [self] in
        freeSeats.wait()
        // A queue of its own gets a thread of its own, however few cores there are.
        DispatchQueue(label: "worker").async(group: unfinished) { [self] in
          job()
          freeSeats.signal()
        }
      }
      return true
    }
  }

  /// Takes no more jobs, and waits for those that were taken.
  func close() {
    isOpen.withLock { $0 = false }
    unfinished.wait()
  }
}
