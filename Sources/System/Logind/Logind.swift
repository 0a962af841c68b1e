import EventLoop
import Posix

/// logind's word on sleep and locking. Its `Unlock` is not listened to: only a finger or a PIN unlocks.
@ServiceActor
public final class Logind {
  private static let manager: String = "org.freedesktop.login1.Manager"

  /// Sleep waits for the task that this returns, for at most logind's `InhibitDelayMaxSec`.
  public var onSleep: @ServiceActor () -> Task<Void, Never>? = { nil }
  public var onWake: @ServiceActor () -> Void = {}
  /// Any session was told to lock.
  public var onLock: @ServiceActor () -> Void = {}
  /// Why sleep would not wait for `onSleep`.
  public private(set) var trouble: String? = "The system bus has not answered."

  private var service: (connection: BusConnection, owner: String)?
  private var subscriptions: [BusConnection.Subscription] = []
  private var isAsleep: Bool = false
  /// Sleep waits while this is open.
  private var inhibitor: Descriptor?
  private var inhibiting: Task<Void, Never>?

  func follow(_ owner: String, on connection: BusConnection) {
    service = (connection, owner)
    subscriptions = [
      connection.listen(to: owner, interface: Self.manager, signal: "PrepareForSleep") { [self] isStarting in
        if isStarting == true { sleep() } else if isStarting == false { wake() }
      },
      connection.listen(to: owner, interface: "org.freedesktop.login1.Session", signal: "Lock") { [self] _ in
        onLock()
      },
    ]
    inhibit()
  }

  func lose(because cause: String) {
    inhibiting?.cancel()
    (service, subscriptions, inhibitor, trouble) = (nil, [], nil, cause)
    // Nobody is left to announce the end of a sleep.
    wake()
  }

  private func sleep() {
    guard !isAsleep else { return }
    inhibiting?.cancel()
    let (held, preparation) = (inhibitor, onSleep())
    (isAsleep, inhibitor) = (true, nil)
    ServiceActor.spawn {
      await preparation?.value
      withExtendedLifetime(held) {}
    }
  }

  /// logind grants no inhibitor while a sleep is under way, so one that was missed is asked for again here.
  private func wake() {
    if inhibitor == nil { inhibit() }
    guard isAsleep else { return }
    isAsleep = false
    onWake()
  }

  private func inhibit() {
    guard let (connection, owner) = service else { return }
    inhibiting?.cancel()
    inhibiting = ServiceActor.spawn { [self] in
      do throws(BusError) {
        let granted: Descriptor = try await connection.descriptor(
          from: owner, path: "/org/freedesktop/login1", interface: Self.manager, method: "Inhibit",
          ["sleep", "thumblatch", "Closing the fingerprint reader", "delay"])
        if !Task.isCancelled { (inhibitor, trouble) = (granted, nil) }
      } catch {
        if !Task.isCancelled { trouble = "logind does not let the agent delay sleep: \(error.message)." }
      }
    }
  }
}
