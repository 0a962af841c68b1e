import BackendWire
import Dispatch
import EventLoop
import Posix
import ThumblatchModel

/// Takes the pushes that any process has left in the books to where they go. Each replica has one.
///
/// A push for the own stream becomes a message in one transaction. One for an outside server is claimed, sent and
/// then struck out; if its replica dies, the claim runs out and another sends it.
final class Courier: @unchecked Sendable {
  private typealias Taken = (push: WaitingPush, destination: Destinations.Destination?)

  private static let batch: Int = 100
  /// For a ring that was missed, and for all of them if the doorbell cannot be heard.
  private static let sweepSeconds: (usual: Int, deaf: Int) = (15, 1)
  private static let claimLifetime: Duration = .seconds(60)

  private let id: String = newID()
  private let books: Books
  private let hub: PushHub
  private let destinations: Destinations
  private let outside: OutsidePushes
  private let queue: DispatchQueue = DispatchQueue(label: "courier")
  // Only `queue` touches these.
  private var endings: [() -> Void] = []
  /// The sequences of the pushes that `outside` has in hand.
  private var claimed: Set<Int64> = []

  init(books: Books, hub: PushHub, destinations: Destinations, token: Secret?) {
    self.books = books
    self.hub = hub
    self.destinations = destinations
    outside = OutsidePushes(token: token)
  }

  func start() {
    queue.sync {
      var interval: Int = Self.sweepSeconds.usual
      do {
        endings.append(try books.engine.listen(on: queue, collect))
      } catch {
        interval = Self.sweepSeconds.deaf
        Log.warning("\(error); looking for pushes every \(interval) s instead")
      }
      let timer: any DispatchSourceTimer = DispatchSource.makeTimerSource(queue: queue)
      timer.schedule(deadline: .now(), repeating: .seconds(interval))
      timer.setEventHandler { [self] in
        endClaims(at: .now + Self.claimLifetime)
        collect()
      }
      timer.activate()
      endings.append { timer.cancel() }
    }
  }

  /// What has not been sent stays in the books, for another replica or the next start.
  func stop() {
    queue.sync {
      for end in endings { end() }
      endings = []
    }
    guard !destinations.allowed.isEmpty else { return }
    let closed = DispatchSemaphore(value: 0)
    ServiceActor.spawn { [outside] in
      await outside.close()
      closed.signal()
    }
    closed.wait()
    queue.sync {
      endClaims(at: Moment(unixMilliseconds: 0))
      if !claimed.isEmpty { books.engine.ring() }
    }
  }

  @Sendable private func collect() {
    do {
      try hub.catchUp()
      while try !books.snapshot({ try $0.unclaimedPushes(limit: 1, at: .now) }).isEmpty {
        for taken in try books.pushing(take) { dispatch(taken) }
        try hub.catchUp()
      }
    } catch {
      Log.error("cannot collect pushes: \(error)")
    }
  }

  @Sendable private func take(from store: any Store) throws -> [Taken] {
    try store.unclaimedPushes(limit: Self.batch, at: .now).map { push in
      // The allow-list may have changed since the address was accepted.
      let destination: Destinations.Destination? = destinations.destination(of: push.address)
      switch destination {
      case .ownStream(let topic):
        try store.append(PushHub.message(push.payload, for: topic), to: topic)
        try store.remove(push)
      case .outside: try store.claim(push, for: id, until: .now + Self.claimLifetime)
      case nil: try store.remove(push)
      }
      return (push, destination)
    }
  }

  private func dispatch(_ taken: Taken) {
    let push: WaitingPush = taken.push
    switch taken.destination {
    case .ownStream: break
    case nil: Log.warning("a push was dropped, because its address is no longer allowed")
    case .outside(let base, let topic):
      guard claimed.insert(push.sequence).inserted else { return }
      ServiceActor.post { [self] in
        outside.send(push, to: topic, at: base) { [self] in queue.async { [self] in strikeOut(push) } }
      }
    }
  }

  private func endClaims(at end: Moment) {
    guard !claimed.isEmpty else { return }
    do {
      try books.transaction { [claimed, id] store in
        for push in claimed { try store.setEnd(end, ofClaimOn: push, by: id) }
      }
    } catch {
      Log.error("the claims on pushes cannot be changed: \(error)")
    }
  }

  private func strikeOut(_ push: WaitingPush) {
    claimed.remove(push.sequence)
    do {
      try books.transaction { try $0.remove(push) }
    } catch {
      Log.error("a sent push cannot be struck out, and will be sent again: \(error)")
    }
  }
}
