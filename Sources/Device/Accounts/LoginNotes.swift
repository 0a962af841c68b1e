import BackendClients
import Configuration
import Gatekeeper
import Vault

/// A backend's `url` can be changed in the configuration. Logins and keys note the server that they were made for,
/// so that they are never sent to another.
extension BackendSettings {
  /// Kept with each login and key.
  var serverNotes: [String: String] { ["url": url, "dialect": dialect.rawValue] }

  /// Whether a login or key with these notes is from this server. One origin may host many OpenID issuers.
  package func recognizes(_ notes: [String: String]?) -> Bool {
    guard let then = notes?["url"], notes?["dialect"] == dialect.rawValue else { return false }
    return dialect == .oidc ? then == url : sharesOrigin(with: then)
  }
}

extension BackendAccount {
  /// The operator's login or key, unless it is destroyed or from another server.
  package func item(_ kind: ItemKey.Kind, in catalog: Catalog) -> Item? {
    catalog.item(login.sibling(kind)).flatMap { !$0.isDestroyed && settings.recognizes($0.notes) ? $0 : nil }
  }

  /// An OpenID provider may revoke a whole grant, and with it the same account's other login. An account
  /// that it does not name may be the same.
  func mayShareGrant(with notes: [String: String], in catalog: Catalog) -> Bool {
    guard settings.dialect == .oidc, let kept = item(.login, in: catalog) else { return false }
    guard let one = kept.notes?[Identity.subjectNote], let other = notes[Identity.subjectNote] else {
      return true
    }
    return one == other
  }
}
