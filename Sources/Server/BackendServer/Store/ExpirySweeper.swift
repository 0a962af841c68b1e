import Dispatch
import Posix

/// Removes what has expired, at the start and then every minute. Until then, lookups skip expired records.
final class ExpirySweeper {
  private let timer: any DispatchSourceTimer = DispatchSource.makeTimerSource(
    queue: DispatchQueue(label: "expiry sweeper"))

  init(database: BackendDatabase) {
    let sweep: @Sendable () -> Void = {
      do {
        try database.transaction { try $0.removeExpired(at: .now) }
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
