import BackendWire
import ThumblatchModel

/// A way to learn who is calling, and to refuse everyone else. A route names one.
struct Authentication<Caller: Sendable>: Sendable {
  /// Nil for the administrator's page, which the OpenAPI description leaves out.
  let scheme: SecurityScheme?
  /// It only reads, and throws a `Refusal` for a caller who may not go on.
  let caller: @Sendable (Call, Store) throws -> Caller
  /// What every successful answer tells this caller.
  var headers: @Sendable (Caller) -> [String: String] = { _ in [:] }

  /// The same with one more condition, which refuses by throwing.
  func requiring(_ check: @escaping @Sendable (Call, Caller, Store) throws -> Void) -> Authentication {
    Authentication(
      scheme: scheme,
      caller: { call, store in
        let found: Caller = try caller(call, store)
        try check(call, found, store)
        return found
      }, headers: headers)
  }
}

/// The caller of a handler that works in several steps. Only a successful check makes one.
struct Authenticated<Caller: Sendable>: Sendable {
  /// As it was before the handler began. What a change depends on, such as a balance, must come from `transaction`.
  let caller: Caller
  private let check: @Sendable (Store) throws -> Caller
  private let database: BackendDatabase

  init(_ call: Call, by authentication: Authentication<Caller>, in database: BackendDatabase) throws {
    check = { try authentication.caller(call, $0) }
    self.database = database
    caller = try database.snapshot(check)
  }

  /// A transaction that first checks the caller again.
  func transaction<Value: Sendable>(_ body: @Sendable (Caller, Store) throws -> Value) throws -> Value {
    try database.transaction { try body(check($0), $0) }
  }
}

extension Authentication where Caller == Login {
  /// The access token of a sign-in by password or by key.
  static let login: Authentication = Authentication(scheme: .access, caller: payingLogin.caller)
    .requiring { _, login, _ in
      guard login.session.person == nil else {
        throw Refusal(.forbidden, "A login that a device has vouched for can only pay. Sign in by password.")
      }
    }

  /// The same, or that of a login which a device has vouched for and still may.
  static let payingLogin: Authentication = Authentication(scheme: .paying) { call, store in
    guard let token = call.accessToken,
      let (login, expires) = try store.logins.login(withToken: token.hashed, at: call.now)
    else {
      throw Refusal(.tokenInvalid, "The access token is missing, unknown or revoked. Refresh it or sign in.")
    }
    guard call.now < expires else {
      throw Refusal(.tokenExpired, "The access token has expired. Refresh it.")
    }
    guard try store.isStillVouched(login.session) else {
      throw Refusal(.tokenInvalid, "The device may no longer vouch for this person and account.")
    }
    return login
  }

  /// For registering a key. If a key could register other keys, revoking it would not shut its thief out.
  static let passwordLogin: Authentication = Authentication(scheme: .password, caller: login.caller)
    .requiring { _, login, _ in
      guard login.session.key == nil else {
        throw Refusal(.forbidden, "Registering a key needs the token of a sign-in by password.")
      }
    }
}

extension Authentication where Caller == KeyLogin {
  /// The access token of a sign-in by a key of the `challenge` dialect.
  static let keyLogin: Authentication = Authentication(scheme: .key) { call, store in
    let login: Login = try Authentication<Login>.login.caller(call, store)
    guard let key = try login.session.key.flatMap(store.keys.challengeKey(id:)) else {
      throw Refusal(.forbidden, "This call needs the token of a sign-in by key.")
    }
    return KeyLogin(login: login, key: key)
  }
}

extension Authentication where Caller == DeviceRecord {
  /// A device token. A revoked device passes, so that it can learn of its revocation and hand in its records.
  /// A route that grants anything must refuse one.
  static let device: Authentication = Authentication(
    scheme: .device, caller: { try findDevice($0, in: $1) },
    headers: { $0.revoked == nil ? [:] : [DeviceAPI.revokedHeader: "yes"] })

  private static func findDevice(_ call: Call, in store: Store) throws -> DeviceRecord {
    guard let token = call.bearerToken,
      let device = try store.devices.find(withToken: token.hashed, at: call.now)
    else {
      throw Refusal(.tokenInvalid, "The device token is missing, unknown or expired. Open a new session.")
    }
    return device
  }

  /// A device that has joined the fleet, even if it was revoked since.
  static let joinedDevice: Authentication = device.requiring { _, device, store in
    guard try store.devices.joined(device: device.id) != nil else { throw Refusal.notJoined }
  }
}
