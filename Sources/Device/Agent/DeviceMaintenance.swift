import EventLoop
import Gatekeeper
import Prompting
import Remote
import ThumblatchAPI
import ThumblatchModel
import Vault

/// What only root or the agent's own user may do.
@ServiceActor
struct DeviceMaintenance {
  let vault: Vault
  let runner: GateRunner
  let scanner: Scanner
  let joining: Joining
  let firstBoot: FirstBoot

  var routes: [APIRoute] {
    [
      APIRoute(setup, needsVault: false), APIRoute(recover), APIRoute(reset, needsVault: false),
      APIRoute(reseal),
    ]
  }

  func setup(_ request: Setup, _ call: Call) async throws -> SetupReply {
    if let code = request.joinCode { return try await setUpAndJoin(request, code: code, call) }
    guard request.siteKey == nil else {
      throw ThumblatchError(
        .invalidRequest, "A site key needs a join code with it, which says where the site is.")
    }
    let grant: Grant = try await runner.authorize(.maintain(.setup), for: call)
    let name = try OperatorName(request.name)
    let note: String? = try await vault.maintenance.setUp(
      grant, technician: (name, Secret(newPIN: request.newPin)))
    await runner.writes.finish()
    return SetupReply(name: name.description, anchor: try vault.catalog().anchor.rawValue, note: note)
  }

  func recover(_ request: Recover, _ call: Call) async throws -> SetupReply {
    let grant: Grant = try await runner.authorize(.maintain(.recover), for: call)
    let name = try OperatorName(request.name)
    try await vault.maintenance.recover(grant, technician: name, pin: Secret(newPIN: request.newPin))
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
    firstBoot.stop()
    await runner.writes.finish()
    var prints: [Secret] = []
    var chipNotes: [String] = []
    do {
      prints = try await scanner.chip.namedHandles()
    } catch {
      // A device that was never set up has no prints, and a reader without storage holds none.
      if error.code != .unprovisioned, scanner.identity?.hasStorage != false {
        chipNotes.append(
          "The vault's prints could not be read (\(error.code.rawValue)), so a reader's chip may still hold them. "
            + "After the next setup, run thumblatch reader prune.")
      }
    }
    await scanner.chip.willForget(prints)
    let outcome: ResetOutcome
    do {
      outcome = try await vault.maintenance.reset(grant, discardingPayments: request.discardPayments == true)
    } catch {
      // This spares every print that the vault still names.
      await scanner.forget(prints)
      firstBoot.start()
      throw error
    }
    let joinNote: String? = firstBoot.stopForReset()
    await runner.writes.finish()
    let left: Int = await scanner.forget(prints)
    if left > 0 {
      chipNotes.append(
        "A reader that is not here still holds prints (\(left)). The agent deletes them when it is back.")
    }
    return ResetReport(
      paymentsSaved: outcome.paymentsSaved, paymentsFile: outcome.paymentsFile,
      notes: outcome.notes + chipNotes + (joinNote.map { [$0] } ?? []))
  }

  func reseal(_ request: Reseal, _ call: Call) async throws -> Sealing {
    Sealing(
      pcrs: try await vault.maintenance.reseal(
        runner.authorize(.maintain(.reseal), for: call), withoutPCRs: request.withoutPcrs == true))
  }

  /// It may be repeated: a device that was set up with this technician only joins.
  private func setUpAndJoin(_ request: Setup, code: String, _ call: Call) async throws -> SetupReply {
    _ = try await runner.authorize(.maintain(.setup), for: call)
    try joining.check(code: code, backend: request.backend)
    try joining.check(siteKey: request.siteKey)
    var reply: SetupReply
    if let catalog = try? await vault.openCatalog() {
      guard let id = catalog.id(of: try OperatorName(request.name)),
        try catalog.storedOperator(id).isWorkingTechnician
      else {
        throw ThumblatchError(
          .alreadyExists,
          "This device is already set up. To join a fleet, run: thumblatch join --join-file FILE")
      }
      reply = SetupReply(
        name: try catalog.storedOperator(id).name.description, anchor: catalog.anchor.rawValue,
        note: "The device was set up before, so the technician keeps the PIN that they had.")
    } else {
      reply = try await setup(Setup(name: request.name, newPin: request.newPin), call)
    }
    do {
      reply.fleet = try await joining.join(Join(joinCode: code, backend: request.backend), call)
    } catch let error as ThumblatchError {
      throw ThumblatchError(
        error.code,
        "The device is set up, but has not joined. \(error.message) Try again with: thumblatch join --join-file FILE",
        action: error.action, retryAfter: error.retryAfter.map { .seconds($0) })
    }
    if let siteKey = request.siteKey {
      reply.fleet = try await joining.admit(afterJoiningWith: siteKey, call)
    }
    return reply
  }
}
