import Backends
import EventLoop
import Gatekeeper
import Posix
import ThumblatchModel
import Vault

/// Access tokens, which exist only here, and the refreshes that replace them: one at a time for each login.
@ServiceActor
final class AccessTokens {
  struct Token: Sendable {
    let value: Secret
    let type: TokenType
    let expires: Instant?
    fileprivate let staleAt: Instant

    init(_ tokens: Tokens, askedAt start: Instant) {
      (value, type) = (tokens.access, tokens.type)
      expires = tokens.lifetime.map { start + $0 }
      staleAt = start + tokens.freshFor
    }
  }

  /// Gets the access token of a login that a change in the vault has ended, before it is dropped.
  var onLoginEnded: @ServiceActor (ItemKey, Secret) -> Void = { _, _ in }

  private let vault: Vault
  private let runner: GateRunner
  private var held: [ItemKey: Token] = [:]
  private var refreshes: [ItemKey: Promise<Result<Token, any Error>>] = [:]

  init(vault: Vault, runner: GateRunner) { (self.vault, self.runner) = (vault, runner) }

  subscript(login: ItemKey) -> Token? { held[login] }

  /// Holds the first token of the login that `store` saves. Nobody joins the earlier login's refresh after that.
  func replace(_ login: ItemKey, by store: @ServiceActor () async throws -> Token) async rethrows {
    let earlier: Promise<Result<Token, any Error>>? = refreshes[login]
    held[login] = try await store()
    if refreshes[login] === earlier { refreshes[login] = nil }
  }

  func forgetAll() { held = [:] }

  /// Drops the tokens whose logins a change in the vault has ended.
  func forgetEnded() {
    for (login, token) in held where !isSignedIn(login) {
      held[login] = nil
      // A logout or a refusal removes the item. A change of fingers leaves it, destroyed.
      if (try? vault.catalog().item(login)) != nil { onLoginEnded(login, token.value) }
    }
  }

  /// Waits until the refreshes under way have their tokens on disk.
  func finishRefreshes() async {
    for refresh in refreshes.values { _ = await refresh.value() }
  }

  func isSignedIn(_ login: ItemKey) -> Bool { (try? vault.catalog().item(login))?.isDestroyed == false }

  /// Also checks that the login is from the server that the backend has now.
  func isSignedIn(_ account: BackendAccount) -> Bool {
    (try? account.item(.login, in: vault.catalog())) != nil
  }

  /// A valid token that is not `refused`, and the terms on which it may be used.
  func token(for account: BackendAccount, replacing refused: Secret? = nil, _ call: Call) async throws -> (
    Token, Terms
  ) {
    let login: ItemKey = account.login
    guard isSignedIn(account) else { throw login.signInRequired }
    let grant: Grant = try await runner.authorize(
      .use(login, .login, .release), purpose: "Use the login to \(login.name)", for: call)
    let terms: Terms = grant.terms
    if let token = held[login], token.value != refused, .now < token.staleAt {
      return (token, terms)
    }
    let token: Token = try await refresh(account, under: grant)
    try runner.confirm(terms)
    guard isSignedIn(account) else { throw login.signInRequired }
    return (token, terms)
  }

  /// Makes a request with a valid token. If the backend refuses the token, it is made once more with a new one.
  func request<Value>(
    _ account: BackendAccount, _ call: Call, using first: Secret? = nil,
    _ send: @ServiceActor (Secret) async throws -> Value
  ) async throws -> Value {
    let token: Secret = if let first { first } else { try await token(for: account, call).0.value }
    do {
      return try await send(token)
    } catch is AccessTokenRefused {
      do {
        return try await send(self.token(for: account, replacing: token, call).0.value)
      } catch let refused as AccessTokenRefused {
        throw refused.ifRepeated
          ?? ThumblatchError(.signInRequired, "The backend refuses even a new access token. Sign in again.")
      }
    }
  }

  /// Joins the refresh that is under way, or starts one.
  private func refresh(_ account: BackendAccount, under grant: consuming Grant) async throws -> Token {
    if let running = refreshes[account.login] { return try await running.value().get() }
    let outcome = Promise<Result<Token, any Error>>()
    refreshes[account.login] = outcome
    defer { if refreshes[account.login] === outcome { refreshes[account.login] = nil } }
    let terms: Terms = grant.terms
    do {
      let old: RefreshToken = try await vault.releaseRefreshToken(grant)
      // Once the old token is spent, the new one must reach the disk whoever leaves.
      let token: Token = try await ServiceActor.uncancelled { [self] in
        try await refresh(account, spending: old)
      }
      guard refreshes[account.login] === outcome else { throw ThumblatchError.loginChanged }
      if (try? runner.confirm(terms)) != nil { held[account.login] = token }
      outcome.resolve(.success(token))
    } catch {
      outcome.resolve(.failure(error))
    }
    return try await outcome.value().get()
  }

  private func refresh(_ account: BackendAccount, spending old: RefreshToken) async throws -> Token {
    let start: Instant = .now
    let tokens: Tokens
    do {
      let signer: ProofSigner? = old.boundKey.map { key in
        ProofSigner(publicKey: key) { [vault] in try await vault.sign($0, toRefresh: old).rawSignature() }
      }
      tokens = try await account.backend.client.refresh(
        KeptLogin(refresh: old.value, notes: old.notes, signer: signer))
    } catch let spoiled as SpoiledRefresh {
      try await store(spoiled.refresh, access: nil, after: old, of: account)
      throw spoiled.error
    } catch let error as ThumblatchError where error.code == .signInRequired {
      try await vault.replace(old, with: nil)
      forgetEnded()
      throw error
    }
    try await store(tokens.refresh, access: tokens.access, after: old, of: account)
    return Token(tokens, askedAt: start)
  }

  /// If the login has ended meanwhile, the new tokens go the way that the old ones went.
  private func store(
    _ successor: Secret, access: Secret?, after old: RefreshToken, of account: BackendAccount
  )
    async throws
  {
    if try await vault.replace(old, with: successor) { return }
    let catalog: Catalog = try vault.catalog()
    if catalog.item(account.login)?.isDestroyed == true {
      if let access { onLoginEnded(account.login, access) }
    } else if !account.mayShareGrant(with: old.notes, in: catalog) {
      ServiceActor.spawn {
        await account.revoke(KeptLogin(refresh: successor, notes: old.notes), access: access)
      }
    }
    throw ThumblatchError.loginChanged
  }
}

extension ThumblatchError {
  fileprivate static let loginChanged: ThumblatchError = ThumblatchError(
    .signInRequired, "The login was ended or replaced during the refresh.")
}
