import Dispatch
import Posix

/// Removes what has expired, at the start and then every minute. Until then, lookups skip expired records.
final class ExpirySweeper {
  /// What is left after this many waits for the next sweep, so that a shortened retention does not hold up the start.
  private static let auditHoursAtOnce: Int = 1000

  private let timer: any DispatchSourceTimer = DispatchSource.makeTimerSource(
    queue: DispatchQueue(label: "expiry sweeper"))

  init(database: BackendDatabase, auditRetention: AuditRetention) {
    let sweep: @Sendable () -> Void = {
      do {
        try database.transaction { try $0.removeExpired(at: .now) }
        let limit: Moment = .now + (.zero - auditRetention.time)
        // Each in a transaction of its own, so that no payment waits long behind them.
        for _ in 0..<Self.auditHoursAtOnce {
          guard try database.transaction({ try $0.reports.dropOldestAuditHour(receivedBy: limit) }) else {
            break
          }
        }
      } catch {
        Log.error("cannot remove expired records: \(error)")
      }
    }
    sweep()
    timer.schedule(deadline: .now() + .seconds(60), repeating: .seconds(60))
    timer.setEventHandler(handler: sweep)
    timer.activate()
  }

  deinit { timer.cancel() }
}
