import CGLib
import Posix
import ThumblatchModel

/// A time zone from the system's database, which GLib reads. It may be used from any thread.
public final class Zone: @unchecked Sendable {
  private static let folder: String = "/usr/share/zoneinfo"
  private static let day: Int64 = 86_400

  public let name: String
  private let handle: OpaquePointer

  /// A name such as `Europe/Berlin`, or an offset such as `+01:00`. Nil is UTC.
  public init(_ text: String?) throws(ThumblatchError) {
    let name: String = text?.trimmed ?? "UTC"
    // GLib would also take any file's path, and POSIX's rules, in which "UTC+1" is an hour behind UTC.
    let isKnown: Bool =
      name == "UTC" || name.wholeMatch(of: #/[+-](0[0-9]|1[0-4]):[0-5][0-9]/#) != nil
      || (name.wholeMatch(of: #/[A-Za-z][A-Za-z0-9_+\-\/]{0,63}/#) != nil
        && (try? Files.read("\(Self.folder)/\(name)", limit: 1 << 20))?.starts(with: "TZif".utf8) == true)
    guard isKnown, let handle = g_time_zone_new_identifier(name) else {
      throw ThumblatchError(
        .invalidRequest,
        "\(name.quoted) is not a time zone in \(Self.folder), such as Europe/Berlin, or an offset, such as +01:00."
      )
    }
    (self.name, self.handle) = (name, handle)
  }

  deinit { g_time_zone_unref(handle) }

  /// The date and the time on the clocks there, such as "2026-12-25 11:00:00".
  func clockTime(at moment: Moment) -> String {
    String(WallClock.timestamp(moment.unixSeconds + offset(at: moment.unixSeconds)).dropLast())
      .replacing("T", with: " ")
  }

  func date(at moment: Moment) -> String { String(clockTime(at: moment).prefix(10)) }

  /// RFC 3339, with the zone's offset.
  public func timestamp(_ moment: Moment) -> String {
    let minutes: Int64 = offset(at: moment.unixSeconds) / 60
    guard minutes != 0 else { return moment.timestamp }
    let parts: [String] = [abs(minutes) / 60, abs(minutes) % 60].map { ($0 < 10 ? "0" : "") + String($0) }
    return clockTime(at: moment).replacing(" ", with: "T") + (minutes < 0 ? "-" : "+")
      + parts.joined(separator: ":")
  }

  /// An RFC 3339 time, or else the moment at which a date begins or ends there.
  func moment(_ text: String, endsDay: Bool) throws(ThumblatchError) -> Moment {
    guard let seconds = WallClock.unixSeconds(parsing: text.trimmed) else {
      throw ThumblatchError(
        .invalidRequest,
        "\(text.quoted) is not a date, such as 2026-12-25, or a time, such as 2026-12-25T03:00:00+01:00.")
    }
    guard text.trimmed.utf8.count == 10 else { return Moment(unixMilliseconds: seconds * 1000) }
    let midnight: Int64 = seconds + (endsDay ? Self.day : 0)
    // Where the clocks change that night, midnight may come twice or never.
    let starts: [Int64] = [-Self.day, Self.day].map { midnight - offset(at: midnight + $0) }
    let start: Int64? = starts.filter { $0 + offset(at: $0) >= midnight }.min()
    return Moment(unixMilliseconds: (start ?? starts[0]) * 1000)
  }

  private func offset(at unixSeconds: Int64) -> Int64 {
    Int64(
      g_time_zone_get_offset(
        handle, g_time_zone_find_interval(handle, G_TIME_TYPE_UNIVERSAL, gint64(unixSeconds))))
  }
}
