import CLinux
import Glibc
import Posix
import ThumblatchModel

/// A one-shot timer on the boot clock. Unlike GLib's timers, it counts the time asleep.
public final class Alarm {
  private let watch: DescriptorWatch
  private let timer: Descriptor

  public init(on loop: Loop, _ handler: @escaping @Sendable () -> Void) throws(SystemError) {
    let timer: Descriptor = try makeTimer(on: CLOCK_BOOTTIME)
    self.timer = timer
    watch = DescriptorWatch(timer.number, for: .readable, on: loop) { _ in
      // Nothing can be read if the alarm was moved after it rang.
      if (try? timer.read(upTo: 8)) != nil { handler() }
    }
  }

  /// An alarm on the service loop.
  @ServiceActor
  public convenience init(_ handler: @escaping @ServiceActor () -> Void) throws(SystemError) {
    try self.init(on: .service) { ServiceActor.assumeOnLoop(handler) }
  }

  /// Waits on the boot clock. It throws `CancellationError` as soon as the task is cancelled.
  @ServiceActor
  public static func sleep(for span: Duration) async throws {
    let rang = Promise<Void>()
    let alarm = try Alarm { rang.resolve(()) }
    alarm.set(.now + span)
    await rang.value { rang.resolve(()) }
    withExtendedLifetime(alarm) {}
    try Task.checkCancellation()
  }

  /// Replaces the earlier deadline. One in the past rings at once, and nil never.
  public func set(_ deadline: Instant?) {
    var setting = itimerspec()
    if let deadline {
      // All zeroes would switch the timer off.
      let (seconds, attoseconds) = max(deadline.sinceBoot, .nanoseconds(1)).components
      setting.it_value = timespec(tv_sec: Int(clamping: seconds), tv_nsec: Int(attoseconds / 1_000_000_000))
    }
    timerfd_settime(timer.number, Int32(TFD_TIMER_ABSTIME), &setting, nil)
  }
}

/// Calls back when the device wakes from sleep or its wall clock is set; the kernel reports both alike.
@ServiceActor
public final class WakeWatch {
  private let watch: DescriptorWatch

  public init(_ handler: @escaping @ServiceActor () -> Void) throws(SystemError) {
    let timer: Descriptor = try makeTimer(on: CLOCK_REALTIME)
    var never = itimerspec()
    never.it_value.tv_sec = .max
    try systemCall("watch for sleep") {
      timerfd_settime(timer.number, Int32(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET), &never, nil)
    }
    watch = DescriptorWatch(timer.number, for: .readable) { _ in
      // The read fails with ECANCELED, which is the report, and readies the timer for the next one.
      _ = try? timer.read(upTo: 8)
      handler()
    }
  }
}

private func makeTimer(on clock: clockid_t) throws(SystemError) -> Descriptor {
  let number: Int32 = try systemCall("make a timer") {
    timerfd_create(clock, Int32(TFD_NONBLOCK | TFD_CLOEXEC))
  }
  return Descriptor(owning: number, name: "a timer")
}
