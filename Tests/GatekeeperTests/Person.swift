import Gatekeeper
import ThumblatchModel

/// An operator as a vault would store them.
struct Person: OperatorRecord {
  var name: OperatorName
  var role: Role
  var fingers: [Finger] = [.rightIndex]
  var hasPIN = true
  var isOnRoster = false
  var hasWithdrawnConsent = false
  var roams = false
  var mustChangePIN = false
  var fingerUnlock = true
  var setEpoch = 0

  var profile: Profile {
    Profile(
      role: role, fingers: fingers.count, setEpoch: setEpoch, mustChangePIN: mustChangePIN, hasPIN: hasPIN,
      fingerUnlock: fingerUnlock)
  }

  /// The records of `staff`.
  static func all() throws -> [OperatorID: Person] {
    try staff.reduce(into: [:]) {
      $0[$1.key] = Person(name: try OperatorName($1.key.rawValue), role: $1.value.role)
    }
  }
}

/// An item of the app's. Without an owner it is the device's.
func item(
  _ name: String, _ kind: ItemKey.Kind = .secret, of owner: OperatorID?, _ bind: Binding,
  proof: ProofKind = .fingerOrPIN
) throws -> LiveItem {
  LiveItem(
    key: ItemKey(owner: owner.map(Owner.operator) ?? .device, kind: kind, user: app.user, name: name),
    policy: try Policy(owner: owner == nil ? .device : .operator, proof: proof, bind: bind))
}
