import Audit
import EventLoop
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Reading the audit log.
@ServiceActor
struct AuditLog {
  let vault: AuditStore
  let runner: GateRunner

  var routes: [APIRoute] {
    [APIRoute(sealAudit), APIRoute(readAudit)]
  }

  func sealAudit(_ request: SealAudit, _ call: Call) async throws -> AuditSummary {
    await runner.writes.finish()
    let seal: AuditSeal = try await vault.sealAudit(runner.authorize(.inspect, for: call))
    let catalog: Catalog = try vault.catalog()
    return AuditSummary(
      seal: try JSON.text(seal), first: seal.first, last: seal.last, deviceKey: catalog.devicePublicKey.pem,
      names: Dictionary(
        uniqueKeysWithValues: catalog.operators.map { ($0.key.rawValue, $0.value.name.description) }))
  }

  func readAudit(_ request: ReadAudit, _ call: Call) async throws -> AuditPage {
    await runner.routine.enter(call)
    let (entries, reached) = try await vault.auditEntries(
      runner.authorize(.inspect, for: call), after: request.after, upTo: request.last ?? .max)
    return AuditPage(entries: try entries.map { try JSON.text($0) }, reached: reached)
  }
}
