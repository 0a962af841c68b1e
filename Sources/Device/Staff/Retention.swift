import EventLoop
import Posix
import Prompting
import ThumblatchModel
import Vault

/// Has the vault count the days, and destroy the templates that nobody uses.
@ServiceActor
package final class Retention {
  private static let retryAfter: Duration = .seconds(3600)
  /// How often the running time is saved where no time service keeps the calendar. What is unsaved at a stop is lost.
  private static let saveEvery: Duration = .seconds(3600)

  private let settings: LiveSettings

  private let vault: StaffStore
  private var isWorking: Bool = false
  private var postponed: Instant?
  /// The start of the running time that is not yet saved. Nil while there is nothing to count for.
  private var runningSince: Instant?
  private var alarm: Alarm?

  init(vault: StaffStore, settings: LiveSettings) throws(SystemError) {
    (self.vault, self.settings) = (vault, settings)
    alarm = try Alarm { [weak self] in self?.update() }
  }

  package func update() {
    guard !isWorking else { return }
    guard let span = settings.retention,
      let due = try? vault.catalog().retentionDue(at: WallClock.unixSeconds)
    else {
      runningSince = nil
      alarm?.set(nil)
      return
    }
    let now: Instant = .now
    let since: Instant = runningSince ?? now
    runningSince = since
    let next: Instant =
      WallClock.isKeptRight ? now + .seconds(due) : min(now + .seconds(due), since + Self.saveEvery)
    let time: Instant = max(next, postponed ?? next)
    if time > now {
      alarm?.set(time)
    } else {
      isWorking = true
      ServiceActor.spawn { [self] in
        await enforce(span, afterRunning: now - since)
        isWorking = false
        update()
      }
    }
  }

  private func enforce(_ span: Duration, afterRunning running: Duration) async {
    do {
      try await vault.enforceRetention(
        of: Int64(span.secondsRoundedUp), afterRunning: running.components.seconds)
      runningSince = runningSince.map { $0 + running }
    } catch {
      Log.warning("the check for unused fingers is put off for an hour: \(error.code.rawValue)")
      postponed = .now + Self.retryAfter
    }
  }
}
