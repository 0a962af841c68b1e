import CLinux
import FoundationEssentials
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

/// The calendar's clock, for records and expiry dates. No wait or lock timer rests on it.
public enum WallClock {
  public static var unixSeconds: Int64 { Int64(time(nil)) }

  /// Whether the kernel says that a time service keeps the clock right.
  public static var isSynchronized: Bool {
    var state = timex()
    let result: Int32 = ntp_adjtime(&state)
    return result != -1 && result != TIME_ERROR
  }

  /// Reads an RFC 3339 time, or a date, which stands for its start in UTC.
  public static func unixSeconds(parsing text: String) -> Int64? {
    let whole: String =
      text.utf8.count == 10 ? text + "T00:00:00Z" : text.uppercased().replacing(" ", with: "T")
    guard var parts = whole.wholeMatch(of: DateComponents.ISO8601FormatStyle())?.output else { return nil }
    parts.nanosecond = nil
    guard let date = parts.date, let offset = parts.timeZone?.secondsFromGMT(for: date),
      let seconds = Int64(exactly: date.timeIntervalSince1970)
    else { return nil }
    // The library takes 30 February for a day in March, and "26" for the year 26. Those do not print as they were typed.
    return timestamp(seconds + Int64(offset)).prefix(19) == whole.prefix(19) ? seconds : nil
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
