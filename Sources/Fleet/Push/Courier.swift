import BackendWire
import Dispatch
import EventLoop
import Posix
import Synchronization
import ThumblatchModel

/// Takes the pushes that any process has left in the books to where they go, and then strikes them out.
final class Courier: Sendable {
  private static let batch: Int = 500
  /// For a ring that was missed, and for all of them if the doorbell cannot be heard.
  private static let sweepSeconds: (usual: Int, deaf: Int) = (60, 1)

  private let books: Books
  private let hub: PushHub
  private let destinations: Destinations
  private let outside: OutsidePushes
  private let queue: DispatchQueue = DispatchQueue(label: "courier")
  private let lastTaken: Mutex<Int64> = Mutex(0)
  /// Only the thread that starts and stops the server touches these.
  private nonisolated(unsafe) var sources: [any DispatchSourceProtocol] = []

  init(books: Books, hub: PushHub, destinations: Destinations, token: Secret?) {
    self.books = books
    self.hub = hub
    self.destinations = destinations
    outside = OutsidePushes(token: token)
  }

  func start() {
    var interval: Int = Self.sweepSeconds.usual
    do {
      sources.append(try books.doorbell.listen(on: queue, collect))
    } catch {
      interval = Self.sweepSeconds.deaf
      Log.warning("\(error); looking for pushes every \(interval) s instead")
    }
    let timer: any DispatchSourceTimer = DispatchSource.makeTimerSource(queue: queue)
    timer.schedule(deadline: .now(), repeating: .seconds(interval))
    timer.setEventHandler(handler: collect)
    timer.activate()
    sources.append(timer)
  }

  /// What has not been sent stays in the books for the next start.
  func stop() {
    for source in sources { source.cancel() }
    sources = []
    queue.sync {}
    guard !destinations.allowed.isEmpty else { return }
    let closed = DispatchSemaphore(value: 0)
    ServiceActor.spawn { [outside] in
      await outside.close()
      closed.signal()
    }
    closed.wait()
    queue.sync {}
  }

  @Sendable private func collect() {
    do {
      while true {
        let after: Int64 = lastTaken.withLock { $0 }
        let pushes: [WaitingPush] = try books.snapshot {
          try $0.pushes(after: after, limit: Self.batch, at: .now)
        }
        guard let last = pushes.last else { return }
        lastTaken.withLock { $0 = last.sequence }
        strikeOut(try pushes.filter(dispatch))
      }
    } catch {
      Log.error("cannot collect pushes: \(error)")
    }
  }

  /// True if that is the end of it.
  private func dispatch(_ push: WaitingPush) throws -> Bool {
    // The allow-list may have changed since the address was accepted.
    switch destinations.destination(of: push.address) {
    case .ownStream(let topic): try hub.publish(push.payload, to: topic)
    case nil: Log.warning("a push was dropped, because its address is no longer allowed")
    case .outside(let base, let topic):
      ServiceActor.post { [self] in
        outside.send(push, to: topic, at: base) { [self] in queue.async { [self] in strikeOut([push]) } }
      }
      return false
    }
    return true
  }

  private func strikeOut(_ pushes: [WaitingPush]) {
    guard !pushes.isEmpty else { return }
    do {
      try books.transaction { store in try pushes.forEach(store.remove) }
    } catch {
      Log.error("sent pushes cannot be struck out, and will be sent again after a restart: \(error)")
    }
  }
}
