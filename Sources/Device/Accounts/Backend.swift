import BackendClients
import Configuration
import EventLoop
import Gatekeeper
import HTTP

/// A configured backend, as the client of its dialect.
@ServiceActor
package enum Backend {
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

  package var client: any Dialect {
    switch self {
    case .challenge(let client): client
    case .webauthn(let client): client
    case .oidc(let client): client
    case .supabase(let client): client
    }
  }

  package var settings: BackendSettings { client.connection.settings }
}

extension BackendSettings.Dialect {
  /// The kind of key that an operator registers with such a backend.
  package var keyKind: ItemKey.Kind? {
    switch self {
    case .challenge: .challengeKey
    case .webauthn: .approvalKey
    case .oidc, .supabase: nil
    }
  }
}
