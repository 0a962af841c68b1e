import BackendClients
import EventLoop
import FoundationEssentials
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Signing in and out, and handing out tokens: what is the same for every dialect.
@ServiceActor
struct Logins {
  let vault: LoginStore
  let runner: GateRunner
  let accounts: AccountRegistry
  let tokens: AccessTokens
  let hooks: SignInHooks
  let challenge: ChallengeLogins
  let webauthn: WebAuthnLogins
  let oidc: OIDCLogins
  let supabase: SupabaseLogins

  var routes: [APIRoute] {
    [APIRoute(login), APIRoute(register), APIRoute(logout), APIRoute(token)]
  }

  func login(_ request: Login, _ call: Call) async throws -> Account {
    let account: BackendAccount = try accounts.account(request.backend, call)
    if account.settings.dialect != .challenge, request.remember != nil { throw account.lacks("remember-me") }
    if account.settings.dialect != .oidc, request.redirectUri != nil || request.expectAccount != nil {
      throw account.lacks("sign-in through a browser")
    }
    // Before the backend is asked, since it would issue tokens that cannot be stored.
    try runner.budgets.require([.logEntries, .tpmWrites], of: call.caller)
    try runner.budgets.spend(.backendCalls, of: call.caller)
    var result: Account = try await accounts.signingIn(to: account) {
      switch account.backend {
      case .challenge(let backend): try await challenge.login(request, account, with: backend, call)
      case .webauthn(let backend): try await webauthn.login(request, account, with: backend, call)
      case .oidc(let backend): try await oidc.login(request, account, with: backend, call)
      case .supabase(let backend): try await supabase.login(request, account, with: backend, call)
      }
    }
    result.warning = await hooks.signedIn(account)
    return result
  }

  func register(_ request: Register, _ call: Call) async throws -> Account {
    let account: BackendAccount = try accounts.account(request.backend, call)
    try runner.budgets.spend(.backendCalls, of: call.caller)
    return try await accounts.signingIn(to: account) {
      switch account.backend {
      case .challenge(let backend): try await challenge.register(account, with: backend, call)
      case .webauthn(let backend): try await webauthn.register(account, with: backend, call)
      case .oidc, .supabase: throw account.lacks("key to register")
      }
    }
  }

  func logout(_ request: Logout, _ call: Call) async throws -> SignedOut {
    let account: BackendAccount = try accounts.account(request.backend, call)
    guard try vault.catalog().item(account.login) != nil else { return SignedOut() }
    let access: Secret? = tokens[account.login]?.value
    let ended: RefreshToken? = try await vault.endLogin(
      runner.authorize(.manage(account.login, .login), for: call))
    guard let ended else { return SignedOut() }
    let login = KeptLogin(ended: ended.value, notes: ended.notes, key: ended.revocationKey, in: vault)
    return SignedOut(warning: await account.revoke(login, access: access))
  }

  func token(_ request: GetToken, _ call: Call) async throws -> Token {
    let account: BackendAccount = try accounts.account(request.backend, call).paying(in: vault.catalog())
    let unwanted: Secret? = request.refresh == true ? try await tokens.giveUp(of: account, call) : nil
    let (token, terms) = try await tokens.token(for: account, replacing: unwanted, call)
    try await vault.logToken(under: terms)
    try runner.confirm(terms)
    let prover: Proved = try runner.proved(terms)
    return Token(
      data: Data(token.value.bytes), tokenType: token.type.rawValue,
      expiresIn: token.expires.map { max(0, ($0 - .now).secondsRoundedUp - 1) }, operator: prover.operator,
      method: prover.method, claims: token.claims)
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
