import EventLoop
import Posix
import ThumblatchModel

/// Tells the service manager that the process is alive for as long as every loop answers.
@ServiceActor
public final class Watchdog {
  private let interval: Duration
  private var unanswered: Set<String> = []
  private var hasWarned: Bool = false
  private var alarm: Alarm?

  /// Nil where the manager has no watchdog, so that nothing wakes an idle process.
  public static func start() throws(SystemError) -> Watchdog? {
    guard let timeout = ServiceManager.watchdogTimeout else { return nil }
    return try Watchdog(interval: timeout / 3)
  }

  private init(interval: Duration) throws(SystemError) {
    self.interval = interval
    alarm = try Alarm { [weak self] in self?.askLoops() }
    askLoops()
  }

  private func askLoops() {
    alarm?.set(Instant.now + interval)
    for loop in Loop.all where loop.takeProgress() && unanswered.contains(loop.name) { answered(loop.name) }
    guard unanswered.isEmpty else {
      if !hasWarned { Log.warning("a loop does not answer: \(unanswered.sorted().joined(separator: ", "))") }
      hasWarned = true
      return
    }
    (unanswered, hasWarned) = (Set(Loop.all.map { $0.name }), false)
    for loop in Loop.all {
      let answer: @ServiceActor () -> Void = { [self] in answered(loop.name) }
      loop.post { ServiceActor.post(answer) }
    }
  }

  private func answered(_ name: String) {
    unanswered.remove(name)
    guard unanswered.isEmpty else { return }
    ServiceManager.tell(.alive)
  }
}
