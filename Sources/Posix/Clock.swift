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
    let rest: Substring = whole.dropFirst(19)
    let zone: Substring = rest.hasPrefix(".") ? rest.dropFirst().drop { $0.isASCII && $0.isNumber } : rest
    let numbers: [Int32] = (whole.prefix(19) + zone).split { "-T:+Z".contains($0) }.compactMap {
      Int16($0).map(Int32.init)
    }
    let isOffset: Bool =
      numbers.count == 8 && zone.count == 6 && ["+", "-"].contains(zone.first) && numbers[6] < 24
      && numbers[7] < 60
    guard isOffset || (numbers.count == 6 && zone == "Z") else { return nil }
    var parts = tm()
    (parts.tm_year, parts.tm_mon, parts.tm_mday) = (numbers[0] - 1900, numbers[1] - 1, numbers[2])
    (parts.tm_hour, parts.tm_min, parts.tm_sec) = (numbers[3], numbers[4], numbers[5])
    let local = Int64(timegm(&parts))
    // timegm takes 30 February for a day in March.
    guard timestamp(local).prefix(19) == whole.prefix(19) else { return nil }
    return isOffset ? local + Int64(numbers[6] * 60 + numbers[7]) * (zone.first == "+" ? -60 : 60) : local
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
