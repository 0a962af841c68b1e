import Audit
import Backends
import EventLoop
import FoundationEssentials
import Gatekeeper
import Posix
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// A sign-in that the backend has accepted, and that is not tied to an operator yet.
struct NewLogin {
  /// Whose account it is, fit to show.
  let user: String
  let tokens: Tokens
  /// When the tokens were asked for.
  let start: Instant
  var notes: [String: String] = [:]
  var dpopKey: PendingKey?
}

/// Signing in and out, and handing out tokens: what is the same for every dialect.
extension Agent {
  func login(_ request: Login, _ call: Call) async throws -> Account {
    let account: BackendAccount = try accounts.account(request.backend, call)
    if account.settings.dialect != .challenge, request.remember != nil { throw account.lacks("remember-me") }
    if account.settings.dialect != .oidc, request.redirectUri != nil || request.expectAccount != nil {
      throw account.lacks("sign-in through a browser")
    }
    var result: Account = try await signingIn(to: account) {
      switch account.backend {
      case .challenge(let backend): try await login(request, account, with: backend, call)
      case .webauthn(let backend): try await login(request, account, with: backend, call)
      case .oidc(let backend): try await login(request, account, with: backend, call)
      case .supabase(let backend): try await login(request, account, with: backend, call)
      }
    }
    result.warning = push.orders(from: account.login.name)?.warningForSignIn
    await push.signedIn(account)
    await settlement.fetchReceiptKey(from: account.login.name)
    return result
  }

  func register(_ request: Register, _ call: Call) async throws -> Account {
    let account: BackendAccount = try accounts.account(request.backend, call)
    return try await signingIn(to: account) {
      switch account.backend {
      case .challenge(let backend): try await register(account, with: backend, call)
      case .webauthn(let backend): try await register(account, with: backend, call)
      case .oidc, .supabase: throw account.lacks("key to register")
      }
    }
  }

  private func signingIn(to account: BackendAccount, _ body: @ServiceActor () async throws -> Account)
    async throws -> Account
  {
    try await accounts.withLock(on: account) { try await push.pausingUpdates(for: account, body) }
  }

  func logout(_ request: Logout, _ call: Call) async throws -> SignedOut {
    let account: BackendAccount = try accounts.account(request.backend, call)
    guard try vault.catalog().item(account.login) != nil else { return SignedOut() }
    let access: Secret? = tokens[account.login]?.value
    let ended: RefreshToken? = try await vault.endLogin(
      runner.authorize(.manage(account.login, .login), for: call))
    guard let ended else { return SignedOut() }
    return SignedOut(
      warning: await account.revoke(KeptLogin(refresh: ended.value, notes: ended.notes), access: access))
  }

  func token(_ request: GetToken, _ call: Call) async throws -> Token {
    let account: BackendAccount = try accounts.account(request.backend, call)
    let unwanted: Secret? = request.refresh == true ? tokens[account.login]?.value : nil
    let (token, terms) = try await tokens.token(for: account, replacing: unwanted, call)
    try await vault.record([AuditRecord(.token, under: terms)])
    try runner.confirm(terms)
    let prover: Proved = try runner.proved(terms)
    return Token(
      data: Data(token.value.bytes), tokenType: token.type.rawValue,
      expiresIn: token.expires.map { max(0, ($0 - .now).secondsRoundedUp - 1) }, operator: prover.operator,
      method: prover.method)
  }

  /// Stores a login once `prove` has the operator's proof for it, whose terms it returns. Whichever login
  /// the device does not keep, the new one or the one before, is revoked at the backend.
  func tie(
    _ new: NewLogin, to account: BackendAccount, _ call: Call, prove: @ServiceActor () async throws -> Terms
  ) async throws -> Terms {
    let notes: [String: String] = new.notes.merging(account.settings.serverNotes) { $1 }
    var unwanted: (login: KeptLogin, access: Secret?)? = (
      KeptLogin(refresh: new.tokens.refresh, notes: notes), new.tokens.access
    )
    let sharesGrant: Bool = account.mayShareGrant(with: notes, in: try vault.catalog())
    defer {
      if let unwanted, !sharesGrant {
        ServiceActor.spawn { await account.revoke(unwanted.login, access: unwanted.access) }
      }
    }
    await push.finishOrders(from: account.login.name)
    let terms: Terms = try await prove()
    try await tokens.replace(account.login, with: AccessToken(new.tokens, askedAt: new.start), under: terms) {
      let access: Secret? = tokens[account.login]?.value
      let grant: Grant = try await runner.authorize(.manage(account.login, .login), for: call)
      try runner.confirm(terms)
      let earlier: RefreshToken? = try await vault.storeLogin(
        grant, account: new.user, refreshToken: new.tokens.refresh, notes: notes, dpopKey: new.dpopKey)
      unwanted = earlier.flatMap {
        $0.value == new.tokens.refresh ? nil : (KeptLogin(refresh: $0.value, notes: $0.notes), access)
      }
    }
    return terms
  }

  /// Asks for the proof on which a key is registered, and makes the key.
  func makeKey(_ key: ItemKey, purpose: String, _ call: Call) async throws -> (PendingKey, Terms) {
    let grant: Grant = try await runner.authorize(.register(key), purpose: purpose, for: call)
    let terms: Terms = grant.terms
    return (try await vault.makeKey(grant), terms)
  }

  /// What a sign-in or a registration answers.
  func summary(of account: BackendAccount, provedBy terms: Terms) throws -> Account {
    let (catalog, prover) = (try vault.catalog(), try runner.proved(terms))
    let key: Item? = account.settings.dialect.keyKind.flatMap { account.item($0, in: catalog) }
    return Account(
      backend: account.login.name, user: catalog.item(account.login)?.account ?? "",
      registered: key != nil,
      operator: prover.operator, method: prover.method)
  }
}

extension Login {
  func credentials() throws(ThumblatchError) -> (user: String, password: Secret) {
    guard let user = try user?.checked(as: "user", limit: Limits.nameCharacters * 2), let password else {
      throw ThumblatchError(.invalidRequest, "Signing in to this backend needs a user and a password.")
    }
    return (user, Secret(text: password))
  }
}
