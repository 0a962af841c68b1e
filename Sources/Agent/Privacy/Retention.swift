import EventLoop
import Posix
import ThumblatchModel
import Vault

/// Has the vault count the days, and destroy the templates that nobody uses. It wakes once a day.
@ServiceActor
final class Retention {
  private static let retryAfter: Duration = .seconds(3600)

  private unowned let agent: Agent
  private var isWorking: Bool = false
  private var postponed: Instant?
  private lazy var alarm: Alarm? = try? Alarm { [weak self] in self?.update() }

  init(agent: Agent) { self.agent = agent }

  /// Call it whenever fingers or the date may have changed.
  func update() {
    guard !isWorking else { return }
    guard let span = agent.settings.retention,
      let due = try? agent.vault.catalog().retentionDue(at: WallClock.unixSeconds)
    else {
      alarm?.set(nil)
      return
    }
    let now: Instant = .now
    if due > 0 {
      alarm?.set(now + .seconds(due))
    } else if !WallClock.isKeptRight || postponed.map({ $0 > now }) == true {
      // The kernel does not announce that a time service has reached it.
      alarm?.set(now + Self.retryAfter)
    } else {
      isWorking = true
      ServiceActor.spawn { [self] in
        await keep(span)
        isWorking = false
        update()
      }
    }
  }

  private func keep(_ span: Duration) async {
    do {
      let retired: [OperatorName] = try await agent.vault.keepRetention(of: Int64(span.secondsRoundedUp))
      guard !retired.isEmpty else { return }
      await agent.followUp(onFingersOf: retired)
      agent.catchUp()
    } catch {
      Log.warning("the check for unused fingers is put off for an hour: \(error.code.rawValue)")
      postponed = .now + Self.retryAfter
    }
  }
}
