import BackendWire
import EventLoop
import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Fresh proofs that an app asks for: bare ones, and approvals of actions, which are signed as tokens.
@ServiceActor
package struct Verifications {
  private let vault: ApprovalStore
  private let runner: GateRunner

  package init(vault: ApprovalStore, runner: GateRunner) { (self.vault, self.runner) = (vault, runner) }

  package var routes: [APIRoute] { [APIRoute(verify), APIRoute(jwks)] }

  func verify(_ request: Verify, _ call: Call) async throws -> Proved {
    let action: RequestedAction? = try request.requestedAction()
    let proof: ProofKind = request.proof ?? .fingerOrPIN
    let holder: OperatorID? = try request.name.map { try vault.catalog().id(named: $0) }
    guard let action else {
      let grant: Grant = try await runner.authorize(
        .verify(proof, role: request.role, holder: holder), purpose: checkedReason(request.reason), for: call)
      return try runner.proved(grant.terms)
    }
    _ = try runner.current.requireSession()
    let approval = ApprovalRequest(action, proof: proof, role: request.role, holder: holder, by: call.caller)
    await runner.routine.passThrough(call)
    if let earlier = try await vault.earlierAnswer(to: approval) {
      _ = try runner.current.requireSession()
      return Proved(earlier)
    }
    try await vault.checkRoom()
    ServiceActor.spawn { [vault] in await vault.prepare() }
    let role: Role? = runner.current.role(toApprove: action, wanted: request.role)
    let grant: Grant = try await runner.authorize(
      .verify(proof, role: role, holder: holder, signing: action), purpose: action.purpose, for: call)
    let terms: Terms = grant.terms
    let token: ApprovalToken = try await vault.sign(
      grant, for: approval, lasting: runner.gate.settings.approvalLifetime)
    try runner.confirm(terms)
    return Proved(token)
  }

  func jwks(_ request: GetJwks, _ call: Call) async throws -> Jwks {
    var key: TokenKey? = try vault.catalog().tokenKey
    if key == nil { key = try await vault.tokenKey() }
    return Jwks(keys: [try JSON.decode(from: JSON.encode(key))])
  }
}

extension Verify {
  /// Nil for a bare proof.
  fileprivate func requestedAction() throws(ThumblatchError) -> RequestedAction? {
    guard let action else {
      guard [amount, currency, nonce, audience, id].allSatisfy({ $0 == nil }), fields == nil else {
        throw ThumblatchError(
          .invalidRequest, "An amount, a field, a nonce, an audience or an id is signed only with an action.")
      }
      return nil
    }
    guard reason.isEmpty else {
      throw ThumblatchError(
        .invalidRequest, "An action's prompt shows only what is signed. Give the reason as a field.")
    }
    return try RequestedAction(
      action, amount: amount, currency: currency, fields: fields ?? [:], audience: audience, id: id,
      nonce: nonce)
  }
}

extension Proved {
  fileprivate init(_ approval: ApprovalToken) {
    self.init(operator: approval.claims.approver, method: approval.claims.method)
    token = approval.text
  }
}
