import ThumblatchModel

/// How much of each device's audit log the backend keeps.
public struct AuditRetention: Sendable {
  public static let usual: AuditRetention = AuditRetention(time: .seconds(366 * 86_400))
  /// Several times what a busy till sends in a day. It only keeps a device that has gone wrong from filling the disk.
  private static let bytesPerDay: Int64 = 8 << 20

  /// How long after it arrived an entry is dropped.
  public let time: Duration

  private init(time: Duration) { self.time = time }

  public init(parsing text: String) throws(ThumblatchError) {
    time = try Duration(parsing: text, as: "time to keep audit logs")
    guard time >= .seconds(86_400) else {
      throw ThumblatchError(.invalidRequest, "Audit logs must be kept for at least 1d.")
    }
  }

  /// The most that is kept of one device. Past it, the oldest entries are dropped before their time.
  var bytes: Int64 { Int64(time.secondsRoundedUp / 86_400) * Self.bytesPerDay }
}
