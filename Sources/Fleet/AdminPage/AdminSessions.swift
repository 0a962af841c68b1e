import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// Signing in to the page, and the guard before all that it shows and does.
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

  private let books: Books
  /// Checked for an unknown name, so that it costs as much time as a wrong password.
  private let decoy: PasswordHash

  init(books: Books) throws {
    self.books = books
    decoy = try PasswordHash(of: .random())
  }

  func requireAnAdministrator() throws {
    guard try !books.administrators().isEmpty else {
      throw Refusal(
        .notFound, "The page is off until \"thumblatch-backend admin add\" makes an administrator.")
    }
  }

  func signIn(_ call: Call) throws -> Response {
    try requireOwnPage(call)
    let given: Credentials = try call.body()
    let throttle = Throttle(administrator: given.name)
    let found: Administrator? = try books.transaction { store in
      try throttle.countAttempt(in: store, at: call.now)
      return try store.administrator(named: given.name)
    }
    let wrong = Refusal(.authenticationFailed, "The name or the password is wrong.")
    guard try (found?.password ?? decoy).matches(given.password.secret), let found else { throw wrong }
    let token: Secret = .newToken()
    try books.transaction { store in
      // The password may have been changed while it was checked.
      guard try store.administrator(named: given.name)?.password == found.password else { throw wrong }
      try throttle.clear(in: store)
      try store.removeAdminSessions(openedBefore: call.now + (.zero - Self.lifetime))
      try store.save(
        AdminSession(hash: token.hashed, administrator: found.id, opened: call.now, used: call.now))
      try store.record(AdminAction("sign in", on: "", details: [], by: found.name, via: .page))
    }
    return try Self.reply(found, token).setting(Self.cookie, to: token)
  }

  func show(_ call: Call) throws -> Response { try Self.reply(administrator(of: call), Self.token(of: call)) }

  func signOut(_ call: Call) throws -> Response {
    let name: String = try administrator(of: call).name
    try books.transaction { store in
      try store.adminSession(Self.token(of: call).hashed).map(store.remove)
      try store.record(AdminAction("sign out", on: "", details: [], by: name, via: .page))
    }
    return try Response.ok("Signed out.").setting(Self.cookie, to: nil)
  }

  /// Who is signed in. Anything but a GET must also have the session's token against forgery.
  func administrator(of call: Call) throws -> Administrator {
    try requireOwnPage(call)
    let token: Secret = Self.token(of: call)
    let found: (AdminSession, Administrator)? = try books.snapshot { store in
      guard let session = try store.adminSession(token.hashed) else { return nil }
      return try store.administrators().first { $0.id == session.administrator }.map { (session, $0) }
    }
    guard let (session, administrator) = found, call.now < session.opened + Self.lifetime,
      call.now < session.used + Self.idleLifetime
    else { throw Refusal(.tokenInvalid, "The session has ended. Sign in again.") }
    let shown = Secret(text: call.request.headers[Self.tokenHeader] ?? "")
    guard call.request.method == "GET" || shown == Self.formToken(for: token) else {
      throw Refusal(.forbidden, "The request lacks this session's X-CSRF-Token. Reload the page.")
    }
    if call.now - session.used > .seconds(60) {
      try books.transaction { try $0.markUsed(session, at: call.now) }
    }
    return administrator
  }

  /// Another origin cannot add a header without a CORS preflight, which is never granted.
  private func requireOwnPage(_ call: Call) throws {
    try requireAnAdministrator()
    let headers: [String: String] = call.request.headers
    guard ["same-origin", "none", nil].contains(headers["sec-fetch-site"]),
      call.request.method == "GET" || headers[Self.tokenHeader] != nil
    else { throw Refusal(.forbidden, "Only the administrator's page itself may ask this.") }
  }

  private static func token(of call: Call) -> Secret { Secret(text: call.request.cookie(cookie) ?? "") }

  /// It follows from the session's token, and does not give that away to the page's scripts.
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
