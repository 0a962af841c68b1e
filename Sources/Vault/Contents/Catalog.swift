import Cryptography
import Gatekeeper
import ThumblatchModel

/// Everything in the bags. Other modules can read all of it but the secrets.
public struct Catalog: Sendable {
  /// The vault's id, which is also the device's.
  public let deviceID: String
  public let anchor: AnchorKind
  var keybag: Keybag
  var device: DeviceBag
  public internal(set) var operators: [OperatorID: OperatorBag]

  public var anchorWrites: Int64 { Int64(keybag.generation) * Int64(Slot.allCases.count) }
  public var devicePublicKey: PublicKey { device.publicKey }
  public var outbox: OutboxState { device.outbox }
  public var isRevoked: Bool { device.isRevoked }
  public var owners: [Owner] { [.device] + operators.keys.map(Owner.operator) }

  public func link(to backend: String) -> BackendLink { device.links[backend] ?? BackendLink() }

  public func id(of name: OperatorName) -> OperatorID? { operators.first { $0.value.name == name }?.key }

  public func bag(of id: OperatorID) throws(ThumblatchError) -> OperatorBag {
    guard let bag = operators[id] else { throw ThumblatchError(.notFound, "This operator has been removed.") }
    return bag
  }

  public func items(of owner: Owner) -> [Item] {
    switch owner {
    case .device: device.items
    case .operator(let id): operators[id]?.items ?? []
    }
  }

  public func item(_ key: ItemKey) -> Item? { items(of: key.owner).first { $0.key(of: key.owner) == key } }

  public var counters: [Counter: Tally] {
    var all: [Counter: Tally] = [.device: device.tally]
    for (role, tally) in device.roleTallies { all[.role(role)] = tally }
    for (id, bag) in operators {
      if bag.fingerTally != Tally() { all[.finger(id)] = bag.fingerTally }
      if bag.pinTally != Tally() { all[.pin(id)] = bag.pinTally }
    }
    return all.filter { $0.value != Tally() }
  }

  /// The rows that this owner's bag holds keys to.
  func rowIDs(of owner: Owner) -> Set<String> {
    var ids = Set(items(of: owner).flatMap(\.versions).map(\.row.id))
    if case .operator(let id) = owner { ids.formUnion(operators[id]?.templates.map(\.row.id) ?? []) }
    return ids
  }

  /// Throws if the change makes no sense as things stand. It is asked before anyone is prompted, and
  /// again when the change is made.
  public func check(_ change: Change) throws(ThumblatchError) {
    switch change {
    case .add(let name, _):
      guard id(of: name) == nil else {
        throw ThumblatchError(
          .alreadyExists, "There is already an operator called \(name.description.quoted).")
      }
      guard operators.count < Limits.operators else {
        throw ThumblatchError(.tooLarge, "The device has reached its limit of \(Limits.operators) operators.")
      }
    case .setRole(let id, _) where operators[id]?.person != nil:
      throw ThumblatchError(
        .notPermitted, "The fleet's roster decides this operator's role. Change it there.")
    case .remove(let id), .setRole(let id, .operator), .setRole(let id, .manager):
      guard
        try bag(of: id).role != .technician
          || operators.contains(where: { $0.key != id && $0.value.isWorkingTechnician })
      else { throw ThumblatchError(.notPermitted, "This is the last technician. Add another one first.") }
    case .rename(let target, let name):
      guard try bag(of: target).person == nil else {
        throw ThumblatchError(
          .notPermitted, "The fleet's roster decides this operator's name. Change it there.")
      }
      guard [nil, target].contains(id(of: name)) else {
        throw ThumblatchError(
          .alreadyExists, "There is already an operator called \(name.description.quoted).")
      }
    case .importAll: break
    case .setFingerUnlock(let id, false) where operators[id]?.hasPIN == false:
      throw ThumblatchError(.notPermitted, "This operator has no PIN to unlock with instead. Set one first.")
    case .setFingerUnlock(let id, _): try check(.unenroll(id, nil))
    case .unenroll(let id, let finger):
      guard try bag(of: id).templates.contains(where: { finger == nil || $0.finger == finger }) else {
        throw ThumblatchError(
          .notEnrolled, "This operator has no \(finger?.rawValue ?? "finger") enrolled.",
          action: ErrorAction.none)
      }
    case .setRole(let id, .technician), .unblock(let id), .setPIN(let id), .enroll(let id, _):
      _ = try bag(of: id)
    }
  }
}
