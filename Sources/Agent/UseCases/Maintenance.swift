import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

/// What only root or the agent's own user may do.
extension Agent {
  func setup(_ request: Setup, _ call: Call) async throws -> SetupReply {
    let grant: Grant = try await runner.authorize(.maintain(.setup), for: call)
    let name = try OperatorName(request.name)
    try await vault.setUp(grant, technician: name, pin: Secret(newPIN: request.newPin))
    runner.send(.tick)
    await runner.lastWrite?.value
    return SetupReply(name: name.description, anchor: try vault.catalog().anchor.rawValue)
  }
}
