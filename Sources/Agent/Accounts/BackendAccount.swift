import Backends
import Configuration
import EventLoop
import Gatekeeper
import HTTP
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// A configured backend, as the client of its dialect.
@ServiceActor
enum Backend {
  case challenge(ChallengeBackend)
  case webauthn(WebAuthnBackend)
  case oidc(OIDCBackend)
  case supabase(SupabaseBackend)

  init(_ settings: BackendSettings, http: HTTPClient) {
    let connection = Connection(settings: settings, http: http)
    self =
      switch settings.dialect {
      case .challenge: .challenge(ChallengeBackend(connection))
      case .webauthn: .webauthn(WebAuthnBackend(connection))
      case .oidc: .oidc(OIDCBackend(connection))
      case .supabase: .supabase(SupabaseBackend(connection))
      }
  }

  var client: any Dialect {
    switch self {
    case .challenge(let client): client
    case .webauthn(let client): client
    case .oidc(let client): client
    case .supabase(let client): client
    }
  }

  var settings: BackendSettings { client.connection.settings }
}

extension BackendSettings.Dialect {
  /// The kind of key that an operator registers with such a backend.
  var keyKind: ItemKey.Kind? {
    switch self {
    case .challenge: .challengeKey
    case .webauthn: .approvalKey
    case .oidc, .supabase: nil
    }
  }
}

/// An operator's login to one backend.
@ServiceActor
struct BackendAccount {
  let backend: Backend
  let login: ItemKey

  var settings: BackendSettings { backend.settings }

  /// Returns why the backend could not be told. The device holds nothing any more, whatever it says.
  @discardableResult
  func revoke(_ ended: KeptLogin, access: Secret?) async -> String? {
    guard settings.recognizes(ended.notes) else {
      return
        "The login was made at another server than the backend's present one, and may still be open there."
    }
    do {
      try await ServiceActor.uncancelled { try await backend.client.signOut(ended, access: access) }
      return nil
    } catch {
      let cause: ThumblatchError =
        error as? ThumblatchError ?? (error as? SpoiledRefresh)?.error
        ?? ThumblatchError(.serverError, "It refused the access token.")
      Log.warning("the backend \(login.name) was not told that a login ended: \(cause.code.rawValue)")
      return "The backend may still count the login as open. \(cause.message)"
    }
  }

  /// The error for a request that the backend's dialect has no call for.
  func lacks(_ what: String) -> ThumblatchError {
    ThumblatchError(
      .invalidRequest,
      "The backend \(login.name.quoted) speaks the \(settings.dialect.rawValue) dialect, which has no \(what)."
    )
  }
}

extension Call {
  /// For the agent's own work. It never opens a prompt.
  static var own: Call {
    Call(caller: Caller(user: Users.current, standing: .agent), options: PromptOptions(), wantsEvents: false)
    { _ in }
  }
}

extension Agent {
  func backend(named name: String) -> Backend? { backends.first { $0.settings.name == name } }

  /// The session's operator's account with the backend that a request means.
  func account(_ name: String?, _ call: Call) throws -> BackendAccount {
    let wanted: String =
      name?.trimmed.lowercased() ?? (backends.count == 1 ? backends[0].settings.name : "main")
    guard let backend = backend(named: wanted) else {
      let names: String = backends.map(\.settings.name).joined(separator: ", ")
      if backends.isEmpty {
        throw ThumblatchError(.notFound, "No backend is configured. Add a [backend main] section.")
      }
      if name == nil { throw ThumblatchError(.invalidRequest, "Say which backend is meant: \(names).") }
      throw ThumblatchError(.notFound, "There is no backend called \(wanted.quoted). Configured: \(names).")
    }
    return BackendAccount(backend: backend, login: try runner.current.login(to: wanted, for: call.caller))
  }

  /// A backend may keep only one challenge for an account, so only one exchange with it runs at a time.
  func ceremony<Value>(_ account: BackendAccount, _ body: @ServiceActor () async throws -> Value) async throws
    -> Value
  {
    guard ceremonies.insert(account.login).inserted else {
      throw ThumblatchError(
        .busy, "Another sign-in or approval of this operator is under way. Wait for it to end.")
    }
    defer { ceremonies.remove(account.login) }
    return try await body()
  }

  /// Tells the watchers who may use the backend.
  func tellWatchers(of backend: String, _ event: Event) {
    var event: Event = event
    event.backend = backend
    audience.tellWatchers(event) { (try? runner.gate.checkReach(of: $0, toUser: nil, name: backend)) != nil }
  }
}
