import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

struct SignedInAdministrator {
  let administrator: Administrator
  let session: AdminSession
}

extension Authentication where Caller == SignedInAdministrator {
  /// The cookie of a session on the administrator's page. It is enough only for the session itself and its passkeys.
  static let adminSession: Authentication = Authentication(scheme: nil, caller: AdminSessions.caller)

  /// The same, of someone who has a passkey if they must.
  static let administrator: Authentication = adminSession.requiring { _, caller, _ in
    guard !caller.administrator.lacksPasskey else {
      throw Refusal(.forbidden, "You are required to have a passkey. Add one first.")
    }
  }
}

/// Signing in to the administrator's page, staying signed in, and signing out.
struct AdminSessions: Sendable {
  private struct Credentials: Decodable {
    let name: String
    let password: SecretText
  }

  private struct PasskeyAnswer: Decodable {
    let name: String
    let credential: AssertionRequest
  }

  private struct Opened: Encodable {
    let name: String
    let csrfToken: String
    let lacksPasskey: Bool
    let hasWholeFleet: Bool
  }

  /// With this prefix, a browser takes the cookie only from this very host, and only over HTTPS or loopback.
  private static let cookie: String = "__Host-thumblatch-admin"
  private static let tokenHeader: String = "x-csrf-token"
  private static let lifetime: Duration = .seconds(12 * 3600)
  private static let idleLifetime: Duration = .seconds(30 * 60)

  let passkeys: AdminPasskeys
  private let database: BackendDatabase
  private let clients: RateLimit
  /// Checked for an unknown name, so that it costs as much time as a wrong password.
  private let decoy: PasswordHash

  init(database: BackendDatabase, clients: RateLimit) throws {
    (self.database, self.clients) = (database, clients)
    passkeys = AdminPasskeys(nonces: try Nonces(database: database))
    decoy = try PasswordHash(of: .random())
  }

  static func requirePageIsOn(in store: Store) throws {
    guard try !store.administrators.isEmpty() else {
      throw Refusal(
        .notFound, "The page is off until \"thumblatch-backend admin add\" makes an administrator.")
    }
  }

  /// Opens a session or, for someone who has a passkey, answers with a challenge for it.
  func signIn(_ call: Call) throws -> Response {
    try database.snapshot { try Self.requireOwnPage(call, in: $0) }
    let given: Credentials = try call.body()
    let checked: PasswordHash? = try database.transaction { store in
      try Throttle(administrator: given.name).countAttempt(in: store, at: call.now)
      return try store.administrators.find(named: given.name)?.password
    }
    let isRight: Bool = try (checked ?? decoy).matches(given.password.secret)
    // A refusal is returned and not thrown, which would undo its record.
    return try database.transaction { store in
      let found: Administrator? = try store.administrators.find(named: given.name)
      func record(_ cause: FailedSignIn.Cause) throws {
        try FailedSignIn(cause: cause, administrator: found, time: call.now)
          .record(from: clients.address(of: call.request), in: store)
      }
      // The password may have been changed while it was checked.
      guard let found, isRight, found.password == checked else {
        try record(found == nil ? .unknownName : .wrongPassword)
        return Refusal(.authenticationFailed, "The name or the password is wrong.").response
      }
      guard !found.passkeys.isEmpty else {
        return try Self.open(for: found, with: nil, in: store, at: call.now)
      }
      try record(.noPasskey)
      return try .ok(
        "Now show a passkey.", ["passkey": passkeys.ceremony(for: .signingIn, of: found, at: call.now)])
    }
  }

  /// The second step of a sign-in. Its challenge shows that the password was right.
  func signInWithPasskey(_ call: Call) throws -> Response {
    try database.snapshot { try Self.requireOwnPage(call, in: $0) }
    let given: PasskeyAnswer = try call.body()
    // Whatever is wrong with its form is said before the name is looked at, so that no answer tells who exists.
    let answer = try ParsedAssertion(given.credential)
    return try database.transaction { store in
      guard let found = try store.administrators.find(named: given.name) else {
        throw AdminPasskeys.staleChallenge
      }
      let (passkey, asked) = try passkeys.check(answer, of: found, in: store, at: call.now)
      try FailedSignIn(cause: .noPasskey, administrator: found, time: asked).takeBack(in: store)
      return try Self.open(for: found, with: passkey, in: store, at: call.now)
    }
  }

  private static func open(
    for administrator: Administrator, with passkey: Passkey?, in store: Store, at now: Moment
  )
    throws -> Response
  {
    let token: Secret = .newToken()
    try Throttle(administrator: administrator.name).clear(in: store)
    try store.administrators.removeSessions(openedBefore: now + (.zero - lifetime))
    try store.administrators.save(
      AdminSession(hash: token.hashed, administrator: administrator.id, opened: now, used: now))
    try store.administrators.record(
      AdminAction("sign in", details: passkey.map { [("passkey", $0.name)] } ?? [], by: administrator))
    return try reply(administrator, token).setting(cookie, to: token)
  }

  func show(_ call: Call, to caller: SignedInAdministrator) throws -> Response {
    try Self.reply(caller.administrator, Self.token(of: call))
  }

  func signOut(_ call: Call, _ caller: SignedInAdministrator, in store: Store) throws -> Response {
    try store.administrators.remove(caller.session)
    try store.administrators.record(AdminAction("sign out", by: caller.administrator))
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
      let administrator = try store.administrators.find(id: session.administrator),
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
    try .ok(
      "Signed in.",
      Opened(
        name: administrator.name, csrfToken: formToken(for: token).text,
        lacksPasskey: administrator.lacksPasskey, hasWholeFleet: administrator.sites == nil))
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
