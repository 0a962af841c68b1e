import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

/// What only root or the agent's own user may do.
extension Agent {
  func setup(_ request: Setup, _ call: Call) async throws -> SetupReply {
    if let code = request.joinCode { return try await setUpAndJoin(request, code: code, call) }
    let grant: Grant = try await runner.authorize(.maintain(.setup), for: call)
    let name = try OperatorName(request.name)
    let note: String? = try await vault.setUp(grant, technician: name, pin: Secret(newPIN: request.newPin))
    await vaultReplaced()
    return SetupReply(name: name.description, anchor: try vault.catalog().anchor.rawValue, note: note)
  }

  func recover(_ request: Recover, _ call: Call) async throws -> SetupReply {
    let grant: Grant = try await runner.authorize(.maintain(.recover), for: call)
    let name = try OperatorName(request.name)
    try await vault.recover(grant, technician: name, pin: Secret(newPIN: request.newPin))
    runner.send(.lock)
    return SetupReply(name: name.description, anchor: try vault.catalog().anchor.rawValue)
  }

  func reset(_ request: Reset, _ call: Call) async throws -> ResetReport {
    let grant: Grant = try await runner.authorize(.maintain(.reset), for: call)
    guard request.confirm == true else {
      throw ThumblatchError(
        .invalidRequest, "A reset erases every operator, finger, key and secret. Confirm it to go on.")
    }
    runner.send(.lock)
    await runner.lastWrite?.value
    let prints: [Secret] = (try? await scanner.chip.namedHandles()) ?? []
    let outcome: ResetOutcome = try await vault.reset(
      grant, discardingPayments: request.discardPayments == true)
    await vaultReplaced()
    let left: Int = await scanner.forget(prints)
    let chipNote: [String] =
      left > 0
      ? ["A reader that is not here still holds prints (\(left)). The agent deletes them when it is back."]
      : []
    return ResetReport(
      paymentsSaved: outcome.paymentsSaved, paymentsFile: outcome.paymentsFile,
      notes: outcome.notes + chipNote)
  }

  func reseal(_ request: Reseal, _ call: Call) async throws -> Sealing {
    Sealing(
      pcrs: try await vault.reseal(
        runner.authorize(.maintain(.reseal), for: call), withoutPCRs: request.withoutPcrs == true))
  }

  private func vaultReplaced() async {
    runner.send(.tick)
    await runner.lastWrite?.value
    schedule.update()
  }
}
