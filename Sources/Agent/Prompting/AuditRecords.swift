import Audit
import Gatekeeper
import ThumblatchModel
import Vault

/// What the audit log says of the gate's effects.
extension AuditRecord {
  init(_ recognition: Recognition) {
    self.init(.recognised)
    describe(recognition.deed, purpose: recognition.purpose, caller: recognition.caller)
    (self.operator, method) = (recognition.operator.rawValue, recognition.method)
  }

  static func records(of miss: Miss) -> [AuditRecord] {
    let events: [Event] = miss.tally.isWaiting ? [.miss, .lockout] : [.miss]
    return events.map { event in
      AuditRecord(event) { record in
        record.describe(miss.deed, purpose: miss.purpose, caller: miss.caller)
        record.method = miss.method
        var against: String = ""
        switch miss.counter {
        case .finger(let id), .pin(let id): record.subject = id.rawValue
        case .role(let role): against = " for the role \(role.rawValue)"
        case .device: against = " without a name"
        }
        record.detail = "\(miss.tally.misses) in a row\(against)"
      }
    }
  }

  static func records(ofProofsIn terms: Terms) -> [AuditRecord] {
    terms.proofs.map { proof in
      var record = AuditRecord(.proof, under: terms)
      (record.operator, record.method) = (proof.operator.rawValue, proof.method)
      return record
    }
  }
}
