import Audit
import Gatekeeper
import ThumblatchModel

extension Vault {
  /// Logs what happened outside the vault. What happens inside is logged in the commit that does it.
  public func record(_ records: [AuditRecord]) throws(ThumblatchError) {
    try commit { draft, _ in draft.log = records }
  }
}

extension AuditRecord {
  /// Says who did it, for which app and why.
  public init(_ event: Event, under terms: Terms) {
    self.init(event) { record in
      let people: [OperatorID] =
        terms.proofs.isEmpty ? [terms.sessionOperator].compactMap { $0 } : terms.proofs.map(\.operator)
      record.operator = people.isEmpty ? nil : people.map(\.rawValue).joined(separator: ",")
      record.method = terms.proofs.first?.method
      record.describe(terms.deed, purpose: terms.purpose, caller: terms.caller)
    }
  }

  public mutating func describe(_ deed: Deed, purpose: String, caller: Caller) {
    user = caller.user
    item = deed.item?.label
    subject = deed.change?.target?.rawValue
    // The purpose of a change to an operator has their name in it.
    self.purpose = deed.change == nil && !purpose.isEmpty ? purpose : nil
  }
}
