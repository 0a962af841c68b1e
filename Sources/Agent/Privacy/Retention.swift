import EventLoop
import Posix
import ThumblatchModel
import Vault

/// Has the vault count the days, and destroy the templates that nobody uses. It wakes once a day.
@ServiceActor
final class Retention {
  private static let retryAfter: Duration = .seconds(3600)

  /// How long a template may go unused. Nil keeps all.
  var span: Duration?

  private let vault: Vault
  private var isWorking: Bool = false
  private var postponed: Instant?
  private var alarm: Alarm?

  init(vault: Vault, span: Duration?) throws(SystemError) {
    (self.vault, self.span) = (vault, span)
    alarm = try Alarm { [weak self] in self?.update() }
  }

  func update() {
    guard !isWorking else { return }
    guard let span,
      let due = try? vault.catalog().retentionDue(at: WallClock.unixSeconds)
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
      try await vault.keepRetention(of: Int64(span.secondsRoundedUp))
    } catch {
      Log.warning("the check for unused fingers is put off for an hour: \(error.code.rawValue)")
      postponed = .now + Self.retryAfter
    }
  }
}
