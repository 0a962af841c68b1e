import EventLoop
import ThumblatchModel

/// Follows logind and fprintd on the system bus. Any of the three may be absent, start late or restart.
@ServiceActor
public final class SystemBus {
  private static let firstRetry: Duration = .milliseconds(500)
  private static let slowestRetry: Duration = .seconds(60)

  public let logind: Logind = Logind()
  public private(set) var fprintdIsRunning: Bool = false
  public var onFprintdChange: @ServiceActor (_ isRunning: Bool) -> Void = { _ in }

  public init() {}

  /// Returns at once, so that a bus that hangs holds nothing up.
  public func start() {
    ServiceActor.spawn { [self] in
      var delay: Duration = Self.firstRetry
      while true {
        do throws(BusError) {
          await follow(try await BusConnection.system())
          delay = Self.firstRetry
        } catch {
          logind.lose(because: "The system bus cannot be reached: \(error.message).")
        }
        await Loop.service.pause(for: delay)
        delay = min(delay * 2, Self.slowestRetry)
      }
    }
  }

  /// Returns when the connection is lost.
  private func follow(_ connection: BusConnection) async {
    let lost = Promise<Void>()
    let watches: [BusConnection.Subscription] = [
      connection.watch(name: "org.freedesktop.login1") { [logind] owner in
        guard let owner else { return logind.lose(because: "logind is not running.") }
        logind.follow(owner, on: connection)
      },
      connection.watch(name: "net.reactivated.Fprint") { [self] in noteFprintd(isRunning: $0 != nil) },
      // The bus owns this name itself.
      connection.watch(name: "org.freedesktop.DBus") { if $0 == nil { lost.resolve(()) } },
    ]
    await lost.value()
    withExtendedLifetime(watches) {}
    logind.lose(because: "The connection to the system bus was lost.")
    noteFprintd(isRunning: false)
  }

  private func noteFprintd(isRunning: Bool) {
    guard isRunning != fprintdIsRunning else { return }
    fprintdIsRunning = isRunning
    onFprintdChange(isRunning)
  }
}
