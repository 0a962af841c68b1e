import BackendWire
import Dispatch
import EventLoop
import Posix
import ThumblatchModel

/// Sends the pushes that any process has queued in the database. Each replica has one.
///
/// A push for the own stream becomes a message in one transaction. One for an outside server is claimed, sent and
/// then removed; if its replica dies, the claim runs out and another sends it.
final class PushSender: @unchecked Sendable {
  private typealias Taken = (push: WaitingPush, destination: Destinations.Destination?)

  private static let batch: Int = 100
  /// How often to poll the database: seldom in case a signal was lost, and often if signals cannot be received.
  private static let pollSeconds: (usual: Int, withoutSignals: Int) = (15, 1)
  private static let claimLifetime: Duration = .seconds(60)

  private let id: String = newID()
  private let database: BackendDatabase
  private let hub: PushHub
  private let destinations: Destinations
  private let outside: OutsidePushes
  private let queue: DispatchQueue = DispatchQueue(label: "push sender")
  // Only `queue` touches these.
  private var endings: [() -> Void] = []
  /// The sequences of the pushes that `outside` is sending.
  private var claimed: Set<Int64> = []

  init(database: BackendDatabase, hub: PushHub, destinations: Destinations, token: Secret?) {
    self.database = database
    self.hub = hub
    self.destinations = destinations
    outside = OutsidePushes(token: token)
  }

  func start() {
    queue.sync {
      var interval: Int = Self.pollSeconds.usual
      do {
        endings.append(try database.engine.watchPushes(on: queue, collect))
      } catch {
        interval = Self.pollSeconds.withoutSignals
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

  /// What has not been sent stays in the database, for another replica or the next start.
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
      if !claimed.isEmpty { database.engine.signalPushes() }
    }
  }

  @Sendable private func collect() {
    do {
      try hub.deliverNewMessages()
      while try !database.snapshot({ try $0.pushes.unclaimed(limit: 1, at: .now) }).isEmpty {
        for taken in try database.pushing(take) { dispatch(taken) }
        try hub.deliverNewMessages()
      }
    } catch {
      Log.error("cannot collect pushes: \(error)")
    }
  }

  @Sendable private func take(from store: Store) throws -> [Taken] {
    try store.pushes.unclaimed(limit: Self.batch, at: .now).map { push in
      // The allow-list may have changed since the address was accepted.
      let destination: Destinations.Destination? = destinations.destination(of: push.address)
      switch destination {
      case .ownStream(let topic):
        try store.pushes.append(PushHub.message(push.payload, for: topic), to: topic)
        try store.pushes.remove(push)
      case .outside: try store.pushes.claim(push, for: id, until: .now + Self.claimLifetime)
      case nil: try store.pushes.remove(push)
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
        outside.send(push, to: topic, at: base) { [self] in queue.async { [self] in removeSent(push) } }
      }
    }
  }

  private func endClaims(at end: Moment) {
    guard !claimed.isEmpty else { return }
    do {
      try database.transaction { [claimed, id] store in
        for push in claimed { try store.pushes.setEnd(end, ofClaimOn: push, by: id) }
      }
    } catch {
      Log.error("the claims on pushes cannot be changed: \(error)")
    }
  }

  private func removeSent(_ push: WaitingPush) {
    claimed.remove(push.sequence)
    do {
      try database.transaction { try $0.pushes.remove(push) }
    } catch {
      Log.error("a sent push cannot be removed, and will be sent again: \(error)")
    }
  }
}
