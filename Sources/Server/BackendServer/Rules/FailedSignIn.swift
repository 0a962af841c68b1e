import ThumblatchModel

/// A sign-in to the administrator's page that did not succeed.
///
/// All that have one administrator, cause and hour share one entry of the log, and such entries expire. So however
/// long somebody guesses, the log holds a bounded number of them.
struct FailedSignIn {
  enum Cause: String {
    case unknownName = "no such administrator"
    case wrongPassword = "wrong password"
    case noPasskey = "right password, but no passkey"
  }

  static let memory: Duration = .seconds(90 * 86_400)
  private static let hourMilliseconds: Int64 = 3_600_000

  let cause: Cause
  /// Nil for an unknown name, which is never stored: people type their password there by mistake.
  let administrator: Administrator?
  let time: Moment

  private var entryID: String {
    "\(cause.rawValue)/\(administrator?.id ?? "")/\(time.unixMilliseconds / Self.hourMilliseconds)"
  }

  func record(from address: String?, in store: Store) throws {
    try store.administrators.countAttempt(
      AdminAction(
        id: entryID, time: time, actor: administrator?.name ?? "", via: .page, action: "failed sign-in",
        subject: "", details: cause.rawValue + (address.map { ", last from \($0)" } ?? "")))
  }

  /// For an attempt that was counted as failed while it waited for its passkey, and has now succeeded.
  func takeBack(in store: Store) throws { try store.administrators.uncountAttempt(entryID) }
}
