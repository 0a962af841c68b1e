import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Adding, removing and changing operators.
extension Agent {
  func addOperator(_ request: AddOperator, _ call: Call) async throws -> OperatorChange {
    _ = try runner.current.technician(for: call.caller)
    let (name, role) = (try OperatorName(request.name), request.role ?? .operator)
    let pin: ChangeDetail = .pin(try Secret(newPIN: request.newPin), isTemporary: request.temporary == true)
    return try await administer(.add(name, role), pin, purpose: "Add \(name) as \(role.rawValue)", for: call)
  }

  func removeOperator(_ request: RemoveOperator, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    return try await administer(.remove(id), purpose: "Remove \(name)", for: call)
  }

  func setRole(_ request: SetRole, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    return try await administer(
      .setRole(id, request.role), purpose: "Make \(name) \(request.role.rawValue)", for: call)
  }

  func renameOperator(_ request: RenameOperator, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    let newName = try OperatorName(request.newName)
    return try await administer(.rename(id, newName), purpose: "Rename \(name) to \(newName)", for: call)
  }

  func unblockOperator(_ request: UnblockOperator, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    return try await administer(.unblock(id), purpose: "Unblock \(name)", for: call)
  }

  func setPIN(_ request: SetPin, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    let pin: ChangeDetail = .pin(try Secret(newPIN: request.newPin), isTemporary: false)
    let approval = try ChangeApproval(askOperator: request.askOperator, reset: request.reset)
    let bag: OperatorBag = try vault.catalog().bag(of: id)
    guard isOwnPINChange(id, bag, approval, call) else {
      return try await apply(
        authorize(.setPIN(id), approval, purpose: "Reset the PIN of \(name)", for: call), pin)
    }
    // Otherwise a finger alone could choose the PIN that an item or a backend asks for.
    let items: [Item] = try bag.items + vault.catalog().items(of: .device)
    let asked: [ProofKind] =
      items.filter { !$0.isDestroyed }.map(\.policy.proof) + settings.backends.map(\.approvalProof)
    let needsPIN: Bool = asked.contains(.pin) || asked.contains(.fingerAndPIN)
    let deed: Deed = .selfService(.setPIN(id), needsPIN ? .pin : .fingerOrPIN)
    return try await apply(runner.authorize(deed, purpose: "Change the PIN of \(name)", for: call), pin)
  }

  /// Whether `set-pin` means the operator's own change, and not a technician's reset.
  private func isOwnPINChange(_ id: OperatorID, _ bag: OperatorBag, _ approval: ChangeApproval, _ call: Call)
    -> Bool
  {
    let gate: Gate = runner.current
    if gate.sessionOperator == id { return approval != .reset }
    guard approval == .unstated else { return false }
    let hasOldPIN: Bool = call.options.pin != nil || call.options.usePin == true
    let isTechnician: Bool = (try? gate.technician(for: call.caller)) != nil
    return isTechnician ? bag.mustChangePIN && hasOldPIN : bag.mustChangePIN || hasOldPIN
  }

  func target(_ name: String) throws -> (OperatorID, OperatorName) {
    let id: OperatorID = try operatorID(name)
    return (id, try vault.catalog().bag(of: id).name)
  }

  func administer(
    _ change: Change, _ detail: ChangeDetail = .none, purpose: String, for call: Call
  ) async throws -> OperatorChange {
    _ = try runner.current.technician(for: call.caller)
    try vault.catalog().check(change)
    return try await apply(
      runner.authorize(.administer(change, askOperator: false), purpose: purpose, for: call), detail)
  }

  /// A technician's authority for a change that can end an operator's items.
  func authorize(_ change: Change, _ approval: ChangeApproval, purpose: String, for call: Call) async throws
    -> Grant
  {
    _ = try runner.current.technician(for: call.caller)
    let catalog: Catalog = try vault.catalog()
    try catalog.check(change)
    let atStake: Int =
      change.target.flatMap { catalog.operators[$0] }?.items.count {
        !$0.isDestroyed && $0.policy.bind == .anySet
      } ?? 0
    guard approval != .unstated || atStake == 0 else {
      throw ThumblatchError(
        .notPermitted,
        "This would also destroy the operator's any-set items (\(atStake)). Use --ask-operator to keep them "
          + "with the operator's own proof, or --reset to destroy them.")
    }
    let alone: Deed = .administer(change, askOperator: false)
    guard approval == .askOperator else {
      return try await runner.authorize(alone, purpose: purpose, for: call)
    }
    // A PIN that came with the call is the operator's.
    var technicians: Call = call
    (technicians.options.pin, technicians.options.usePin) = (nil, nil)
    _ = try await runner.authorize(alone, purpose: purpose, for: technicians)
    return try await runner.authorize(.administer(change, askOperator: true), purpose: purpose, for: call)
  }

  func apply(_ grant: consuming Grant, _ detail: ChangeDetail) async throws -> OperatorChange {
    let prover: Proved = try proved(grant.terms)
    let report: ChangeReport = try await vault.apply(grant, detail)
    let bag: OperatorBag = report.bag
    await followUp(onFingersOf: report.fingersChanged ? [bag.name] : [])
    return OperatorChange(
      name: bag.name.description, role: bag.role, fingers: bag.templates.map(\.finger),
      pinChangeRequired: bag.mustChangePIN, itemsDestroyed: report.itemsDestroyed, operator: prover.operator,
      method: prover.method, fingerUnlock: bag.fingerUnlock)
  }

  /// What follows every commit that changes operators.
  func followUp(onFingersOf changed: [OperatorName]) async {
    runner.send(.tick)
    tokens.forgetEnded()
    for name in changed {
      audience.tellWatchers(Event(.enrollmentChanged) { $0.operator = name.description })
    }
    await scanner.forgetDropped()?.value
  }
}

/// What a technician said should become of an operator's `any-set` items.
enum ChangeApproval {
  case unstated, askOperator, reset

  init(askOperator: Bool?, reset: Bool?) throws(ThumblatchError) {
    switch (askOperator == true, reset == true) {
    case (true, true): throw ThumblatchError(.invalidRequest, "Give --ask-operator or --reset, not both.")
    case (true, false): self = .askOperator
    case (false, true): self = .reset
    case (false, false): self = .unstated
    }
  }
}
