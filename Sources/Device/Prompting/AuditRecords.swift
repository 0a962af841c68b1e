import Audit
import Gatekeeper
import ThumblatchModel
import Vault

/// What the audit log says of the gate's effects.
extension AuditRecord {
  package init(_ recognition: Recognition) {
    self.init(.recognised)
    describe(recognition.origin)
    (self.operator, method) = (recognition.operator.rawValue, recognition.method)
  }

  static func records(of miss: Miss) -> [AuditRecord] {
    let events: [Event] = miss.tally.isWaiting ? [.miss, .lockout] : [.miss]
    return events.map { event in
      AuditRecord(event) { record in
        record.describe(miss.origin)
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

  /// An entry belongs to the Unix user who sent the PIN. It leaves out another user's item and purpose, because
  /// erasing that user's app would not find them here.
  private mutating func describe(_ origin: Origin) {
    describe(origin.deed, purpose: origin.purpose, caller: origin.sender)
    if origin.sender.user != origin.asker.user { (item, purpose) = (nil, nil) }
  }
}
