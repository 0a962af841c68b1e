import Audit
import Cryptography
import FoundationEssentials
import Gatekeeper
import ThumblatchModel

/// What the device does for a backend in its own name, also while it is locked.
public final class RemoteStore: VaultArea {
  /// Changes the device's record for the grant's backend. It writes nothing if nothing changes.
  @discardableResult
  public func updateLink(_ grant: consuming Grant, _ edit: @Sendable (inout BackendLink) -> Void)
    throws(ThumblatchError) -> BackendLink
  {
    guard case .speakForDevice(let backend) = try vault.accept(grant).deed else { throw .wrongGrant }
    let before: BackendLink = try catalog().link(to: backend)
    var link: BackendLink = before
    edit(&link)
    if link != before { try vault.commit { draft, _ in draft.device.links[backend] = link } }
    return link
  }

  /// Carries out one step of a backend's order. The last step stores the order's id in the same commit.
  public func obey(_ grant: consuming Grant, from backend: String, order id: String, isLastStep: Bool)
    throws(ThumblatchError)
  {
    guard case .obey(let order) = try vault.accept(grant).deed else { throw .wrongGrant }
    try vault.commit { draft, _ in
      var record = AuditRecord(.order)
      let word: String
      switch order {
      case .lock: word = "lock"
      case .roster: throw ThumblatchError.wrongGrant
      case .destroy(let key):
        guard key.name == backend else { throw ThumblatchError.wrongGrant }
        draft.drop(key)
        // A challenge key opened its login, which ends with it.
        if key.kind != .approvalKey { draft.dropLogin(key.sibling(.login)) }
        (record.item, record.subject, word) = (key.label, key.owner.bagName, "destroy")
      case .revokeDevice:
        for owner in draft.catalog.owners {
          let login = ItemKey(owner: owner, kind: .login, user: nil, name: backend)
          draft.dropLogin(login)
          draft.drop(login.sibling(.challengeKey))
        }
        draft.device.isRevoked = true
        (draft.revokes, word) = (true, "revoke_device")
      }
      record.detail = "\(word), by order \(id) of \(backend)"
      draft.log.append(record)
      if isLastStep { draft.device.links[backend, default: BackendLink()].lastOrder = id }
    }
  }
}
