import Dispatch
import Synchronization

/// Runs blocking jobs in the order of their arrival, a bounded number at a time.
final class Workers: Sendable {
  private struct State {
    var waiting: [@Sendable () -> Void] = []
    var freeSeats: Int
    var isOpen: Bool = true
  }

  private let state: Mutex<State>
  private let unfinished: DispatchGroup = DispatchGroup()

  init(count: Int) { state = Mutex(State(freeSeats: count)) }

  /// Calls `prepare` and queues `job`. Once closed it does neither, and returns false.
  func submit(after prepare: () -> Void, _ job: @escaping @Sendable () -> Void) -> Bool {
    state.withLock { state in
      guard state.isOpen else { return false }
      prepare()
      state.waiting.append(job)
      guard state.freeSeats > 0 else { return true }
      state.freeSeats -= 1
      // A queue of its own gets a thread of its own, however few cores there are.
      DispatchQueue(label: "worker").async(group: unfinished) { [self] in
        while let job = next() { job() }
      }
      return true
    }
  }

  /// Takes no more jobs, and waits for those that were taken.
  func close() {
    state.withLock { $0.isOpen = false }
    unfinished.wait()
  }

  /// With nil, the worker has given up its seat.
  private func next() -> (@Sendable () -> Void)? {
    state.withLock { state in
      guard state.waiting.isEmpty else { return state.waiting.removeFirst() }
      state.freeSeats += 1
      return nil
    }
  }
}
