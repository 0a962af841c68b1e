import Dispatch
import EventLoop
import HTTP
import Posix
import ThumblatchModel

/// Posts the feed's events to the webhooks. Each replica has one.
///
/// All that it knows is in the database. A replica claims a webhook for one turn, and then stores how far it got. If the
/// replica dies, the claim runs out and another sends those events again.
final class WebhookSender: @unchecked Sendable {
  private static let eventsInATurn: Int = 100
  /// No request begins later in a turn than this, so that the last one ends well within the claim.
  private static let turnTime: Duration = .seconds(10)
  private static let claimLifetime: Duration = turnTime + Webhook.timeLimit + .seconds(15)

  private let database: BackendDatabase
  private let queue: DispatchQueue = DispatchQueue(label: "webhook sender")
  private let turnsEnded: DispatchGroup = DispatchGroup()
  // Only `queue` touches these.
  private var timer: (any DispatchSourceTimer)?
  /// By the webhook's name.
  private var turns: [String: Task<Void, Never>] = [:]
  private var isFailing: Bool = false

  init(database: BackendDatabase) { self.database = database }

  func start() {
    queue.sync {
      timer = DispatchSource.makeTimerSource(queue: queue)
      timer?.schedule(deadline: .now(), repeating: .seconds(1))
      timer?.setEventHandler { [self] in beginTurns() }
      timer?.activate()
    }
  }

  /// Gives the claims back, so that another replica or the next start goes on at once.
  func stop() {
    queue.sync {
      timer?.cancel()
      timer = nil
      for turn in turns.values { turn.cancel() }
    }
    turnsEnded.wait()
  }

  private func beginTurns() {
    guard timer != nil else { return }
    do {
      let due: [Webhook] = try database.snapshot { try $0.feed.webhooks() }
        .filter { $0.due <= .now && turns[$0.name] == nil }
      if !due.isEmpty { try Feed(database: database).placeNewEvents() }
      for hook in due {
        let events: [FeedEvent] = try database.snapshot {
          try Feed.events(after: hook.position, limit: Self.eventsInATurn, in: $0)
        }
        if !events.isEmpty, let claimed = try claim(hook) { begin(claimed, sending: events) }
      }
      isFailing = false
    } catch {
      if !isFailing { Log.error("cannot look for webhooks that are due: \(error)") }
      isFailing = true
    }
  }

  /// Nil if another replica or a command was quicker.
  private func claim(_ seen: Webhook) throws -> Webhook? {
    try database.transaction { store in
      guard var hook = try store.feed.webhooks().first(where: { $0.name == seen.name }),
        hook.position == seen.position, hook.due <= .now
      else { return nil }
      (hook.claim, hook.due) = (newID(), .now + Self.claimLifetime)
      try store.feed.save(hook)
      return hook
    }
  }

  private func begin(_ claimed: Webhook, sending events: [FeedEvent]) {
    turnsEnded.enter()
    turns[claimed.name] = ServiceActor.spawn { [self] in
      let after: Webhook = await Self.send(events, to: claimed)
      queue.async { [self] in
        end(turnOf: after)
        // Only a backlog is worth more commits than those of one turn a second.
        if events.count == Self.eventsInATurn { beginTurns() }
        turnsEnded.leave()
      }
    }
  }

  @ServiceActor
  private static func send(_ events: [FeedEvent], to claimed: Webhook) async -> Webhook {
    var hook: Webhook = claimed
    hook.due = Moment(unixMilliseconds: 0)
    let end: Instant = .now + turnTime
    for event in events where .now < end {
      var (cause, retryAfter): (String, Duration?) = ("", nil)
      do {
        let response: HTTPResponse = try await HTTPClient().send(hook.request(for: event, at: .now))
        if (200..<300).contains(response.status) {
          hook.noteTaken(event)
          continue
        }
        (cause, retryAfter) = ("It answered with status \(response.status).", response.retryAfter)
      } catch {
        cause = (error as? HTTPFailure)?.error.message ?? "\(error)"
      }
      guard !Task.isCancelled else { break }
      if hook.failures == 0 {
        Log.warning("the webhook \(hook.name) did not take an event, and is tried again: \(cause)")
      }
      hook.noteFailure(cause, retryAfter: retryAfter, at: .now)
      break
    }
    return hook
  }

  private func end(turnOf hook: Webhook) {
    turns[hook.name] = nil
    do {
      try database.transaction { store in
        guard try store.feed.webhooks().contains(where: { $0.claim == hook.claim }) else { return }
        var released: Webhook = hook
        released.claim = nil
        try store.feed.save(released)
      }
    } catch {
      Log.error("cannot store what the webhook \(hook.name) has taken, which will be sent again: \(error)")
    }
  }
}
