import EventLoop
import Posix
import Prompting
import ThumblatchModel
import Vault

/// Has the vault count the days, and destroy the templates that nobody uses. It wakes once a day.
@ServiceActor
package final class Retention {
  private static let retryAfter: Duration = .seconds(3600)

  private let settings: LiveSettings

  private let vault: StaffStore
  private var isWorking: Bool = false
  private var postponed: Instant?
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
      alarm?.set(nil)
      return
    }
    let now: Instant = .now
    if due > 0 {
      alarm?.set(now + .seconds(due))
    } else if !WallClock.isKeptRight || postponed.map({ $0 > now }) == true {
      // Look again later: the kernel gives no notice when a time service starts to keep the clock.
      alarm?.set(now + Self.retryAfter)
    } else {
      isWorking = true
      ServiceActor.spawn { [self] in
        await enforce(span)
        isWorking = false
        update()
      }
    }
  }

  private func enforce(_ span: Duration) async {
    do {
      try await vault.enforceRetention(of: Int64(span.secondsRoundedUp))
    } catch {
      Log.warning("the check for unused fingers is put off for an hour: \(error.code.rawValue)")
      postponed = .now + Self.retryAfter
    }
  }
}
