import Backends
import Configuration
import EventLoop
import Gatekeeper
import HTTP
import Posix
import Prompting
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
