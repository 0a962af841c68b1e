import BackendWire
import Cryptography
import HTTPServer
import Posix
import ThumblatchModel

/// Signing in with a password, staying signed in, and signing out.
struct Logins: Sendable {
  static let refreshLifetime: Duration = .seconds(30 * 86_400)
  private static let freeFailures: Int64 = 10
  private static let failureMemory: Duration = .seconds(86_400)

  private let books: Books
  private let accessLifetime: Duration
  /// Checked for an unknown name, so that it costs as much time as a wrong password.
  private let decoy: PasswordHash

  init(books: Books, accessLifetime: Duration) throws {
    self.books = books
    self.accessLifetime = accessLifetime
    decoy = try PasswordHash(of: .random())
  }

  func login(_ call: Call) throws -> Response {
    let request: LoginRequest = try call.body()
    guard let name = request.email ?? request.phoneNumber else {
      throw Refusal(.invalidRequest, "The body needs \"email\" or \"phoneNumber\".")
    }
    // People type passwords where the name belongs, so an unchecked name is not stored readably.
    let nameHash: TokenHash = Secret(text: Account.folded(name)).hashed
    let account: Account? = try books.transaction { store in
      try Self.countAttempt(for: nameHash, in: store, at: call.now)
      return try store.account(named: name)
    }
    guard try (account?.password ?? decoy).matches(request.password.secret), let account else {
      throw Refusal(.authenticationFailed, "The account name or the password is wrong.")
    }
    return try books.transaction { store in
      try store.removeLoginFailures(for: nameHash)
      let family = Family(id: newID(), account: account.id, expires: call.now + Self.refreshLifetime)
      return try .ok("Signed in.", issueTokens(for: family, in: store, at: call.now))
    }
  }

  /// A terminal can lose the answer, so a token stays good until one that it was exchanged for is used.
  func refresh(_ call: Call) throws -> Response {
    let hash: TokenHash = try call.body(RefreshRequest.self).refreshToken.secret.hashed
    // The refusal is thrown outside the transaction, so that the revocation is kept.
    let tokens: TokenReply? = try books.transaction { store in
      guard case (let token, var family)? = try store.token(hash, kind: .refresh, at: call.now) else {
        return nil
      }
      guard family.lastUsed == token.hash || family.lastUsed == token.parent else {
        Log.warning("a replaced refresh token of account \(family.account) was used; that login is revoked")
        try store.remove(family)
        return nil
      }
      family.lastUsed = hash
      family.expires = call.now + Self.refreshLifetime
      return try issueTokens(for: family, in: store, at: call.now)
    }
    guard let tokens else {
      throw Refusal(.refreshFailed, "The refresh token is unknown, expired or revoked. Sign in again.")
    }
    return try .ok("Refreshed.", tokens)
  }

  func logout(_ call: Call) throws -> Response {
    struct Body: Decodable { let refreshToken: SecretText? }
    let refreshToken: Secret? =
      call.request.body.isEmpty ? nil : try call.body(Body.self).refreshToken?.secret
    return try books.transaction { store in
      // An unknown refresh token means that its login is over. An unknown access token does not.
      if refreshToken == nil { _ = try call.account(in: store) }
      for (secret, kind) in [(call.bearerToken, Token.Kind.access), (refreshToken, .refresh)] {
        if let secret, let (_, family) = try store.token(secret.hashed, kind: kind, at: call.now) {
          try store.remove(family)
        }
      }
      return try .ok("Signed out.")
    }
  }

  private func issueTokens(for family: Family, in store: any Store, at now: Moment) throws -> TokenReply {
    func issue(_ kind: Token.Kind, until expires: Moment) throws -> SecretText {
      let secret: Secret = .newToken()
      try store.add(
        Token(hash: secret.hashed, kind: kind, family: family.id, parent: family.lastUsed, expires: expires))
      return SecretText(secret)
    }
    try store.removeExpired(at: now)
    try store.save(family)
    return try TokenReply(
      accessToken: issue(.access, until: now + accessLifetime),
      refreshToken: issue(.refresh, until: family.expires), expiresIn: Int(accessLifetime.components.seconds))
  }

  /// An attempt counts as a failure until it succeeds, so guesses that are sent together gain nothing.
  private static func countAttempt(for name: TokenHash, in store: any Store, at now: Moment) throws {
    let failures: LoginFailures? = try store.loginFailures(for: name, at: now)
    if let failures, failures.count >= freeFailures {
      let pause: Duration = .seconds(min(900, 30 << min(failures.count - freeFailures, 5)))
      let seconds: Int = (failures.latest + pause - now).secondsRoundedUp
      guard seconds <= 0 else {
        throw Refusal(
          .tooManyAttempts, "There were too many failed sign-ins. Try again in \(seconds) s.",
          headers: ["Retry-After": String(seconds)])
      }
    }
    try store.removeExpired(at: now)
    try store.save(
      LoginFailures(count: (failures?.count ?? 0) + 1, latest: now, expires: now + failureMemory), for: name)
  }
}
