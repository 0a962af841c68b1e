import Gatekeeper
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Unlocking, locking, and bare proofs.
extension Agent {
  func unlock(_ request: Unlock, _ call: Call) async throws -> Proved {
    let purpose: String = try request.reason.map(Self.reason) ?? "Unlock"
    let grant: Grant = try await runner.authorize(
      .unlock(request.name.map(operatorID)), purpose: purpose, for: call)
    return try runner.proved(grant.terms)
  }

  func verify(_ request: Verify, _ call: Call) async throws -> Proved {
    let deed: Deed = .verify(
      request.proof ?? .fingerOrPIN, role: request.role, holder: try request.name.map(operatorID))
    let grant: Grant = try await runner.authorize(deed, purpose: Self.reason(request.reason), for: call)
    return try runner.proved(grant.terms)
  }

  func answerPrompt(_ request: AnswerPrompt, _ call: Call) async throws -> Proved {
    let id: OperatorID = try operatorID(request.name)
    if let error = await runner.offer(try Secret(pin: request.pin), from: id, to: request.id, by: call.caller)
    {
      throw error
    }
    return Proved(operator: runner.name(of: id) ?? request.name, method: .pin)
  }

  func cancelPrompt(_ request: CancelPrompt, _ call: Call) async throws -> Done {
    try await runner.cancel(prompt: request.id, by: call.caller)
    return Done()
  }

  func lock(_ request: Lock, _ call: Call) -> Done { tell(.lock) }
  func activity(_ request: Activity, _ call: Call) -> Done { tell(.activity) }
  func background(_ request: Background, _ call: Call) -> Done { tell(.background) }
  func foreground(_ request: Foreground, _ call: Call) -> Done { tell(.foreground) }

  private func tell(_ event: Gate.Event) -> Done {
    runner.send(event)
    return Done()
  }

  func operatorID(_ name: String) throws -> OperatorID { try vault.catalog().id(named: name) }

  static func reason(_ text: String) throws -> String {
    try text.checked(as: "reason", limit: Limits.purposeCharacters)
  }
}
