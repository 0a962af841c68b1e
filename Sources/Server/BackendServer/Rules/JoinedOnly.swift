import ThumblatchModel

/// With `serve --joined-only`, a login may pay and confirm only from a device that has joined the fleet.
///
/// Signing in stays open, because the server learns which device a login is on only afterwards.
struct JoinedOnly: Sendable {
  let isOn: Bool

  func check(_ login: Login, in store: Store) throws {
    guard try !isOn || login.session.device.flatMap(store.devices.joined(device:)) != nil else {
      throw Refusal.notJoined
    }
  }

  /// A repeat of an earlier payment passes and gets its first answer. Otherwise its device would take it for declined.
  func checkPayment(_ call: Call, by login: Login, in store: Store) throws {
    let key: String = call.request.headers["idempotency-key"]?.trimmed ?? ""
    guard try isOn && store.payments.find(of: login.account, key: key) == nil else { return }
    try check(login, in: store)
  }
}

extension Refusal {
  static let notJoined: Refusal = Refusal(
    .deviceNotJoined, "This device has not joined the fleet. Ask its administrator for a join code.")
}
