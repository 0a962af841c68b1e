import BackendWire
import Posix
import ThumblatchModel

/// Makes and rotates the tokens of both dialects.
struct Issuer: Sendable {
  struct Tokens: Sendable {
    let access: Secret
    let refresh: Secret
    let issued: Moment
    let accessExpires: Moment
    let refreshExpires: Moment

    var accessSeconds: Int { (accessExpires - issued).secondsRoundedUp }
    var refreshSeconds: Int { (refreshExpires - issued).secondsRoundedUp }

    var challengeReply: ChallengeAPI.Tokens {
      ChallengeAPI.Tokens(
        accessToken: SecretText(access), refreshToken: SecretText(refresh),
        accessTokenExpiresAt: accessExpires.timestamp, refreshTokenExpiresAt: refreshExpires.timestamp)
    }

    var webAuthnReply: TokenReply {
      TokenReply(accessToken: SecretText(access), refreshToken: SecretText(refresh), expiresIn: accessSeconds)
    }
  }

  static let refreshLifetime: Duration = .seconds(30 * 86_400)
  private static let unrememberedLifetime: Duration = .seconds(12 * 3600)

  let accessLifetime: Duration

  func openLogin(
    of account: String, by key: ChallengeKey? = nil, remembered: Bool = true, in store: any Store,
    at now: Moment
  ) throws -> Tokens {
    guard try !store.isDisabled(account: account) else {
      throw Refusal(.accountDisabled, "This account is disabled, because its owner has left.")
    }
    let family = Family(
      id: newID(), account: account,
      expires: now + (remembered ? Self.refreshLifetime : Self.unrememberedLifetime),
      isRemembered: remembered, key: key?.id, device: key?.device)
    return try issue(for: family, in: store, at: now)
  }

  /// A terminal can lose the answer, so a token stays good until one that it was exchanged for is used.
  ///
  /// A refusal is nil and not an error, so that the transaction keeps a revocation.
  func exchange(_ refresh: Secret, in store: any Store, at now: Moment) throws -> Tokens? {
    guard let token = try store.token(refresh.hashed, kind: .refresh), now < token.expires,
      var family = try store.family(id: token.family, at: now)
    else { return nil }
    guard family.lastUsed == token.hash || family.lastUsed == token.parent else {
      Log.warning("a replaced refresh token of account \(family.account) was used; that login is revoked")
      try store.remove(family)
      return nil
    }
    family.lastUsed = token.hash
    if family.isRemembered { family.expires = now + Self.refreshLifetime }
    return try issue(for: family, in: store, at: now)
  }

  private func issue(for family: Family, in store: any Store, at now: Moment) throws -> Tokens {
    let tokens = Tokens(
      access: .newToken(), refresh: .newToken(), issued: now,
      accessExpires: min(now + accessLifetime, family.expires), refreshExpires: family.expires)
    try store.save(family)
    for (secret, kind, expires) in [
      (tokens.access, Token.Kind.access, tokens.accessExpires),
      (tokens.refresh, .refresh, tokens.refreshExpires),
    ] {
      try store.add(
        Token(hash: secret.hashed, kind: kind, family: family.id, parent: family.lastUsed, expires: expires))
    }
    return tokens
  }
}
