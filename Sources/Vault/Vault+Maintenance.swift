import Audit
import Cryptography
import Gatekeeper
import ThumblatchModel

/// What root may do to the vault as a whole.
extension Vault {
  public func setUp(_ grant: consuming Grant, technician name: OperatorName, pin: Secret)
    throws(ThumblatchError)
  {
    let terms: Terms = try accept(grant)
    guard terms.deed == .maintain(.setup) else { throw .wrongGrant }
    open()
    switch snapshot.catalog {
    case .success: throw ThumblatchError(.alreadyExists, "This device is already set up.")
    case .failure(let error) where error.code != .unprovisioned: throw error
    case .failure: break
    }
    try reopening {
      try folder.create { draft in
        let id: OperatorID = .random()
        draft[id] = OperatorBag(
          name: name, role: .technician, pin: try PasswordHash(of: pin), mustChangePIN: false)
        let anchor: String = draft.catalog.anchor.rawValue
        draft.note(.setup, under: terms) { ($0.subject, $0.detail) = (id.rawValue, anchor) }
      }
    }
    _ = try catalog()
  }
}
