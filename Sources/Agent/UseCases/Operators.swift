import Gatekeeper
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Adding, removing and changing operators.
extension Agent {
  func addOperator(_ request: AddOperator, _ call: Call) async throws -> OperatorChange {
    _ = try runner.current.technician(for: call.caller)
    let (name, role) = (try OperatorName(request.name), request.role ?? .operator)
    let pin: ChangeDetail = .pin(try Secret(newPIN: request.newPin), isTemporary: request.temporary == true)
    return try await make(.add(name, role), pin, purpose: "Add \(name) as \(role.rawValue)", for: call)
  }

  func removeOperator(_ request: RemoveOperator, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    return try await make(.remove(id), purpose: "Remove \(name)", for: call)
  }

  func setRole(_ request: SetRole, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    return try await make(
      .setRole(id, request.role), purpose: "Make \(name) \(request.role.rawValue)", for: call)
  }

  func renameOperator(_ request: RenameOperator, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    let newName = try OperatorName(request.newName)
    return try await make(.rename(id, newName), purpose: "Rename \(name) to \(newName)", for: call)
  }

  func unblockOperator(_ request: UnblockOperator, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    return try await make(.unblock(id), purpose: "Unblock \(name)", for: call)
  }

  func setPIN(_ request: SetPin, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try target(request.name)
    let pin: ChangeDetail = .pin(try Secret(newPIN: request.newPin), isTemporary: false)
    let approval = try ChangeApproval(askOperator: request.askOperator, reset: request.reset)
    let plan: ChangePlan = try plan(.setPIN(id), approval, for: call)
    let verb: String = if case .selfService = plan.deed { "Change" } else { "Reset" }
    return try await apply(authorize(plan, purpose: "\(verb) the PIN of \(name)", for: call), pin)
  }

  func target(_ name: String) throws -> (OperatorID, OperatorName) {
    let id: OperatorID = try operatorID(name)
    return (id, try vault.catalog().storedOperator(id).name)
  }

  /// Makes a change that takes neither `--ask-operator` nor `--reset`.
  func make(_ change: Change, _ detail: ChangeDetail = .none, purpose: String, for call: Call) async throws
    -> OperatorChange
  {
    try await apply(authorize(plan(change, .unstated, for: call), purpose: purpose, for: call), detail)
  }

  func plan(_ change: Change, _ approval: ChangeApproval, for call: Call) throws -> ChangePlan {
    let catalog: Catalog = try vault.catalog()
    return try runner.current.plan(
      change, approval, by: call.caller, offersPIN: call.options.pin != nil || call.options.usePin == true,
      operators: catalog.operators, items: catalog.liveItems(around: change.target))
  }

  func authorize(_ plan: ChangePlan, purpose: String, for call: Call) async throws -> Grant {
    if let deed = plan.techniciansDeed {
      // A PIN that came with the call is the operator's.
      var technicians: Call = call
      (technicians.options.pin, technicians.options.usePin) = (nil, nil)
      _ = try await runner.authorize(deed, purpose: purpose, for: technicians)
    }
    return try await runner.authorize(plan.deed, purpose: purpose, for: call)
  }

  /// Commits the change, and answers once the reader's chip has dropped the prints that went with it.
  func apply(_ grant: consuming Grant, _ detail: ChangeDetail) async throws -> OperatorChange {
    let terms: Terms = grant.terms
    let prover: Proved = try runner.proved(terms)
    let report: ChangeReport = try await vault.apply(grant, detail)
    runner.send(.changeCommitted(terms))
    await scanner.finishForgetting()
    let stored: StoredOperator = report.stored
    return OperatorChange(
      name: stored.name.description, role: stored.role, fingers: stored.fingers,
      pinChangeRequired: stored.mustChangePIN, itemsDestroyed: report.itemsDestroyed,
      operator: prover.operator,
      method: prover.method, fingerUnlock: stored.fingerUnlock)
  }
}
