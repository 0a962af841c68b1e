import BackendClients
import BackendWire
import Configuration
import EventLoop
import Gatekeeper
import Posix
import ThumblatchModel

/// An operator's login to one backend.
@ServiceActor
package struct BackendAccount {
  package let backend: Backend
  package let login: ItemKey
  /// Set by `paying(in:)`, where the device vouches for the operator and the vault holds no login.
  package internal(set) var vouched: VouchedPayer?

  package init(backend: Backend, login: ItemKey) { (self.backend, self.login) = (backend, login) }

  package var settings: BackendSettings { backend.settings }
  package var approvalKey: ItemKey { login.sibling(.approvalKey) }
  var dpopKey: ItemKey { login.sibling(.dpopKey) }

  /// Tells the backend that a login has ended, and returns a warning if that fails. The device has dropped the login
  /// either way.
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
  package func lacks(_ what: String) -> ThumblatchError {
    ThumblatchError(
      .invalidRequest,
      "The backend \(login.name.quoted) speaks the \(settings.dialect.rawValue) dialect, which has no \(what)."
    )
  }
}
