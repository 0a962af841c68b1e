import ThumblatchModel

/// The deeds that a change to an operator must be granted as.
public struct ChangePlan: Equatable, Sendable {
  /// Where the operator is asked to approve a technician's change, this renews the technician's authority first.
  /// For a manager's change, it takes the manager's proof.
  public let techniciansDeed: Deed?
  /// The vault makes the change on this one's grant.
  public let deed: Deed
}

/// Whether a change is an operator's own, a technician's or a manager's, and whose proof it takes.
extension Gate {
  /// `offersPIN` says that the caller gave a PIN, or asked to type one. `items` must include the device's and
  /// those of the operator who is changed.
  public func plan(
    _ change: Change, _ approval: ChangeApproval, by caller: Caller, offersPIN: Bool,
    operators: [OperatorID: some OperatorRecord], items: [LiveItem]
  ) throws(ThumblatchError) -> ChangePlan {
    if isSelfService(change, approval, by: caller, offersPIN: offersPIN) {
      try change.check(among: operators)
      return ChangePlan(techniciansDeed: nil, deed: .selfService(change, ownProof(for: change, among: items)))
    }
    try checkAuthority(for: change, of: caller)
    guard approval != .reset || caller.isAdministrator else {
      throw ThumblatchError(
        .notPermitted, "Only root or a member of the group thumblatch-admin may give --reset.")
    }
    try change.check(among: operators)
    var asksOperator: Bool = approval == .askOperator
    switch change {
    case .setPIN(let id): try Consequences(of: .pinReset, for: id, among: items).check(approval)
    case .enroll(let id, _), .unenroll(let id, _):
      try Consequences(of: .fingerChange, for: id, among: items).check(approval)
    // Only its owner can agree that a finger is compared again.
    case .setFingerUnlock(_, let isOn): asksOperator = isOn
    case .add, .remove, .setRole, .rename, .unblock, .importAll, .consentToRoaming: break
    }
    func deed(askOperator: Bool) -> Deed {
      isSupervised(change)
        ? .supervise(change, askOperator: askOperator) : .administer(change, askOperator: askOperator)
    }
    let alone: Deed = deed(askOperator: false)
    return asksOperator
      ? ChangePlan(techniciansDeed: alone, deed: deed(askOperator: true))
      : ChangePlan(techniciansDeed: nil, deed: alone)
  }

  private func isSelfService(_ change: Change, _ approval: ChangeApproval, by caller: Caller, offersPIN: Bool)
    -> Bool
  {
    let mayAdminister: Bool = (try? checkAuthority(for: change, of: caller)) != nil
    switch change {
    case .setPIN(let id) where id == sessionOperator: return approval != .reset
    case .setPIN(let id):
      // Outside their session, it is the operator's own change if they replace a temporary PIN or offer the old one.
      guard approval == .unstated else { return false }
      let isTemporary: Bool = profiles[id]?.mustChangePIN == true
      return mayAdminister ? isTemporary && offersPIN : isTemporary || offersPIN
    case .enroll(let id, _), .unenroll(let id, _): return id == sessionOperator && !mayAdminister
    case .setFingerUnlock(let id, _): return id == sessionOperator
    case .consentToRoaming: return true
    case .add, .remove, .setRole, .rename, .unblock, .importAll: return false
    }
  }

  /// A finger alone must not choose the PIN that an item or a backend asks for.
  private func ownProof(for change: Change, among items: [LiveItem]) -> ProofKind {
    guard case .setPIN(let id) = change else { return .fingerOrPIN }
    let ofItems: [ProofKind] = items.filter { [.device, .operator(id)].contains($0.key.owner) }
      .map(\.policy.proof)
    let asked: [ProofKind] = ofItems + settings.approvalProofs.values
    return asked.contains(.pin) || asked.contains(.fingerAndPIN) ? .pin : .fingerOrPIN
  }
}
