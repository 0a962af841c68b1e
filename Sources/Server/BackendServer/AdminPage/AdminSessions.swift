import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

struct SignedInAdministrator {
  let administrator: Administrator
  let session: AdminSession
}

extension Authentication where Caller == SignedInAdministrator {
  /// The cookie of a session on the administrator's page.
  static let administrator: Authentication = Authentication(scheme: nil, caller: AdminSessions.caller)
}

/// Signing in to the administrator's page, staying signed in, and signing out.
struct AdminSessions: Sendable {
  private struct Credentials: Decodable {
    let name: String
    let password: SecretText
  }

  /// With this prefix, a browser takes the cookie only from this very host, and only over HTTPS or loopback.
  private static let cookie: String = "__Host-thumblatch-admin"
  private static let tokenHeader: String = "x-csrf-token"
  private static let lifetime: Duration = .seconds(12 * 3600)
  private static let idleLifetime: Duration = .seconds(30 * 60)

  private let database: BackendDatabase
  /// Checked for an unknown name, so that it costs as much time as a wrong password.
  private let decoy: PasswordHash

  init(database: BackendDatabase) throws {
    self.database = database
    decoy = try PasswordHash(of: .random())
  }

  static func requirePageIsOn(in store: Store) throws {
    guard try !store.administrators.all().isEmpty else {
      throw Refusal(
        .notFound, "The page is off until \"thumblatch-backend admin add\" makes an administrator.")
    }
  }

  func signIn(_ call: Call) throws -> Response {
    try database.snapshot { try Self.requireOwnPage(call, in: $0) }
    let given: Credentials = try call.body()
    let throttle = Throttle(administrator: given.name)
    let found: Administrator? = try database.transaction { store in
      try throttle.countAttempt(in: store, at: call.now)
      return try store.administrators.find(named: given.name)
    }
    let wrong = Refusal(.authenticationFailed, "The name or the password is wrong.")
    guard try (found?.password ?? decoy).matches(given.password.secret), let found else { throw wrong }
    let token: Secret = .newToken()
    try database.transaction { store in
      // The password may have been changed while it was checked.
      guard try store.administrators.find(named: given.name)?.password == found.password else { throw wrong }
      try throttle.clear(in: store)
      try store.administrators.removeSessions(openedBefore: call.now + (.zero - Self.lifetime))
      try store.administrators.save(
        AdminSession(hash: token.hashed, administrator: found.id, opened: call.now, used: call.now))
      try store.administrators.record(AdminAction("sign in", on: "", details: [], by: found.name, via: .page))
    }
    return try Self.reply(found, token).setting(Self.cookie, to: token)
  }

  func show(_ call: Call, to caller: SignedInAdministrator) throws -> Response {
    try Self.reply(caller.administrator, Self.token(of: call))
  }

  func signOut(_ call: Call, _ caller: SignedInAdministrator, in store: Store) throws -> Response {
    try store.administrators.remove(caller.session)
    try store.administrators.record(
      AdminAction("sign out", on: "", details: [], by: caller.administrator.name, via: .page))
    return try Response.ok("Signed out.").setting(Self.cookie, to: nil)
  }

  /// Puts off the session's idle timeout. To spare the disk, it writes at most once a minute.
  func noteUse(of session: AdminSession, at now: Moment) throws {
    guard now - session.used > .seconds(60) else { return }
    try database.transaction { try $0.administrators.markUsed(session, at: now) }
  }

  /// Who is signed in. Any request but a GET must also have the session's token against forgery.
  fileprivate static func caller(of call: Call, in store: Store) throws -> SignedInAdministrator {
    try requireOwnPage(call, in: store)
    let token: Secret = token(of: call)
    guard let session = try store.administrators.session(token.hashed),
      let administrator = try store.administrators.all().first(where: { $0.id == session.administrator }),
      call.now < session.opened + lifetime, call.now < session.used + idleLifetime
    else { throw Refusal(.tokenInvalid, "The session has ended. Sign in again.") }
    let shown = Secret(text: call.request.headers[tokenHeader] ?? "")
    guard call.request.method == "GET" || shown == formToken(for: token) else {
      throw Refusal(.forbidden, "The request lacks this session's X-CSRF-Token. Reload the page.")
    }
    return SignedInAdministrator(administrator: administrator, session: session)
  }

  /// Another origin cannot add a header without a CORS preflight, which is never granted.
  private static func requireOwnPage(_ call: Call, in store: Store) throws {
    try requirePageIsOn(in: store)
    let headers: [String: String] = call.request.headers
    guard ["same-origin", "none", nil].contains(headers["sec-fetch-site"]),
      call.request.method == "GET" || headers[Self.tokenHeader] != nil
    else { throw Refusal(.forbidden, "Only the administrator's page itself may ask this.") }
  }

  private static func token(of call: Call) -> Secret { Secret(text: call.request.cookie(cookie) ?? "") }

  /// The token against forgery. It is a hash of the session's token, so the page's scripts never learn that one.
  private static func formToken(for token: Secret) -> Secret {
    Secret(text: sha256(Bytes(framing: ["thumblatch/v1/admin-csrf", token.text])).base64URL)
  }

  private static func reply(_ administrator: Administrator, _ token: Secret) throws -> Response {
    try .ok("Signed in.", ["name": administrator.name, "csrfToken": formToken(for: token).text])
  }
}

extension Response {
  /// A cookie that ends with the browser. Nil clears it.
  fileprivate func setting(_ cookie: String, to token: Secret?) -> Response {
    var response: Response = self
    let value: String = token?.text ?? "; Max-Age=0"
    response.cookies = ["\(cookie)=\(value); Path=/; HttpOnly; Secure; SameSite=Strict"]
    return response
  }
}
