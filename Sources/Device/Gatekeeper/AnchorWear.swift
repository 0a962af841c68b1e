/// Tells how fast the anchor is being written, from two earlier readings of its count. The vault stores it, so its
/// property names are part of the vault's format.
public struct AnchorWear: Codable, Sendable, Equatable {
  private struct Reading: Codable, Sendable, Equatable {
    let day: Int64
    let writes: Int64
  }

  /// The budget should last this many days.
  public static let lifetime: Int64 = 5 * 365
  /// The rate looks back between one and two of these.
  private static let period: Int64 = 14

  private var older: Reading
  private var newer: Reading

  public init(writes: Int64, at unixSeconds: Int64) {
    older = Reading(day: unixSeconds / 86_400, writes: writes)
    newer = older
  }

  /// Called before each write, with the count so far.
  public mutating func note(writes: Int64, at unixSeconds: Int64) {
    let now = Reading(day: unixSeconds / 86_400, writes: writes)
    // A calendar that has gone back measures nothing.
    if now.day < newer.day { (older, newer) = (now, now) }
    if now.day - newer.day >= Self.period { (older, newer) = (newer, now) }
  }

  /// The recent writes a day, if they would use up the budget before its lifetime is over. They are spread over at
  /// least one period, so that the day on which a shop is enrolled does not pass for every day.
  public func excessiveRate(writes: Int64, at unixSeconds: Int64, budget: Int64) -> Int64? {
    let days: Int64 = max(unixSeconds / 86_400 - older.day, Self.period)
    let rate: Int64 = (writes - older.writes) / days
    return rate * Self.lifetime > budget ? rate : nil
  }
}
