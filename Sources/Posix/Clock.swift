import CLinux
import Glibc
import ThumblatchModel

extension Instant {
  public static var now: Instant {
    // The sleep is the gap between two clocks. If this thread was held up between the readings, the
    // delay would pass for sleep, so they are taken again.
    while true {
      let before: Duration = read(CLOCK_MONOTONIC)
      let sinceBoot: Duration = read(CLOCK_BOOTTIME)
      let after: Duration = read(CLOCK_MONOTONIC)
      if after - before < .milliseconds(20) {
        return Instant(sinceBoot: sinceBoot, asleep: sinceBoot - after)
      }
    }
  }

  private static func read(_ clock: clockid_t) -> Duration {
    var time = timespec()
    clock_gettime(clock, &time)
    return .seconds(time.tv_sec) + .nanoseconds(time.tv_nsec)
  }
}

/// The calendar's clock. It is for records only: no decision rests on it.
public enum WallClock {
  public static var unixSeconds: Int64 { Int64(time(nil)) }

  /// Whether the kernel says that a time service keeps the clock right.
  public static var isSynchronized: Bool {
    var state = timex()
    let result: Int32 = ntp_adjtime(&state)
    return result != -1 && result != TIME_ERROR
  }

  /// RFC 3339 in UTC, such as "2026-12-25T10:00:00Z".
  public static func timestamp(_ unixSeconds: Int64) -> String {
    var seconds = time_t(clamping: unixSeconds)
    var parts = tm()
    gmtime_r(&seconds, &parts)
    var text = [CChar](repeating: 0, count: 40)
    let length: Int = strftime(&text, text.count, "%Y-%m-%dT%H:%M:%SZ", &parts)
    return String(decoding: text.prefix(length).map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self)
  }
}
