import Posix
import ThumblatchModel

extension WallClock {
  /// No clock that is right shows an earlier time: the start of 2026.
  private static let earliestTime: Int64 = 1_767_225_600

  /// False on a device with no battery for its clock, until a time service has reached it.
  public static var isSet: Bool { unixSeconds >= earliestTime }

  /// Whether a time service vouches for the date.
  public static var isKeptRight: Bool { isSet && isSynchronized }

  /// A date that is counted from such a clock passes the moment it is set, and none is reached before.
  static func checkSet(forDatesOf name: String) throws(ThumblatchError) {
    guard !isSet else { return }
    throw ThumblatchError(
      .clockUnset,
      "\(name.quoted) depends on the date, and the clock says \(timestamp(unixSeconds)). Set the clock first."
    )
  }
}
