import BackendWire
import HTTPServer
import ThumblatchModel

/// The device protocol's calls for people who pay with no password.
struct Vouching: Sendable {
  let issuer: TokenIssuer

  func openLogin(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    let request: DeviceAPI.VouchedLogin = try call.body()
    let account: Account
    do {
      account = try store.account(of: request.payer, vouchedBy: device)
    } catch let refusal as Refusal {
      try store.checkIsFinal(refusal, for: device, withRoster: request.roster)
      throw refusal
    }
    return try .ok(
      "Signed in.",
      issuer.openLogin(of: account, for: request.payer.person, on: device, in: store, at: call.now))
  }

  func registerKey(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    try store.enroll(call.body(), on: device, at: call.now)
    return try .ok("Registered.")
  }
}
