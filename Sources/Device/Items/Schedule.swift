import EventLoop
import Gatekeeper
import Posix
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Expires and rotates items on time, and tells watchers beforehand. It sleeps until the next such moment.
@ServiceActor
package final class Schedule {
  /// An item's coming expiry or rotation. Times are Unix seconds.
  private struct Deadline: Hashable {
    let key: ItemKey
    let notice: Event.Kind
    let noticeAt: Int64
    let at: Int64
  }

  private static let retryAfter: Int64 = 3600

  private let vault: ItemStore
  private let events: EventHub
  private let notice: Int64
  private var deadlines: [Deadline] = []
  private var announced: Set<Deadline> = []
  private var known: [UInt64] = []
  private var isWorking: Bool = false
  private var postponed: [ItemKey: Instant] = [:]
  private var alarm: Alarm?
  private var wakeWatch: WakeWatch?

  init(vault: ItemStore, events: EventHub, notice: Duration) throws(SystemError) {
    (self.vault, self.events, self.notice) = (vault, events, Int64(notice.secondsRoundedUp))
    alarm = try Alarm { [weak self] in self?.update() }
    wakeWatch = try WakeWatch { [weak self] in
      self?.known = []
      self?.update()
    }
  }

  /// The notices that a new watcher has missed.
  package func notices(for caller: Caller) -> [Event] {
    deadlines.filter { announced.contains($0) && caller.seesEvents(of: $0.key) }.map {
      event($0.notice, about: $0.key, at: $0.at)
    }
  }

  func tell(_ kind: Event.Kind, about key: ItemKey, at time: Int64 = WallClock.unixSeconds) {
    events.tellWatchers(event(kind, about: key, at: time)) { $0.seesEvents(of: key) }
  }

  package func update() {
    readDeadlines()
    let (now, uptime): (Int64, Instant) = (WallClock.unixSeconds, .now)
    for deadline in deadlines
    where deadline.noticeAt <= now && announced.insert(deadline).inserted {
      tell(deadline.notice, about: deadline.key, at: deadline.at)
    }
    postponed = postponed.filter { $0.value > uptime }
    let times: [Int64] = deadlines.flatMap { [$0.noticeAt, $0.at] }.filter { $0 > now }
    alarm?.set((times.map { uptime + .seconds($0 - now) } + postponed.values).min())
    guard !isWorking, let due = deadlines.first(where: { $0.at <= now && postponed[$0.key] == nil }) else {
      return
    }
    isWorking = true
    ServiceActor.spawn { [self] in
      await run(for: due.key)
      isWorking = false
      update()
    }
  }

  private func run(for key: ItemKey) async {
    do {
      if let done = try await vault.runSchedule(of: key) {
        tell(done == .expired ? .expired : .rotated, about: key)
      }
    } catch {
      Log.warning("an item's schedule is put off for an hour: \(error.code.rawValue)")
      postponed[key] = .now + .seconds(Self.retryAfter)
    }
  }

  private func readDeadlines() {
    let snapshot: Vault.Snapshot = vault.snapshot
    guard known != [snapshot.opening, snapshot.revision] else { return }
    known = [snapshot.opening, snapshot.revision]
    let catalog: Catalog? = try? snapshot.catalog.get()
    deadlines = (catalog?.owners ?? []).flatMap { owner in
      (catalog?.items(of: owner) ?? []).flatMap { deadlines(of: $0, $0.key(of: owner)) }
    }
    announced.formIntersection(deadlines)
  }

  private func deadlines(of item: Item, _ key: ItemKey) -> [Deadline] {
    guard !item.hasExpired, let start = item.versions.last?.created else { return [] }
    return [(Event.Kind.expiring, item.expires), (.rotationDue, item.nextRotation)].compactMap { kind, time in
      time.map {
        Deadline(key: key, notice: kind, noticeAt: $0 - min(notice, max(0, $0 - start) / 2), at: $0)
      }
    }
  }

  private func event(_ kind: Event.Kind, about key: ItemKey, at time: Int64) -> Event {
    Event(kind) { event in
      (event.item, event.at) = (key.name, WallClock.timestamp(time))
      if case .operator(let id) = key.owner {
        event.operator = try? vault.catalog().storedOperator(id).name.description
      }
    }
  }
}
