import EventLoop
import Gatekeeper
import Posix
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// What operators agreed to, and their ways of going back on it.
@ServiceActor
struct Consents {
  let vault: StaffStore
  let runner: GateRunner
  let changes: OperatorChanges
  let settings: LiveSettings

  var routes: [APIRoute] {
    [
      APIRoute(consentText, needsVault: false), APIRoute(listConsents), APIRoute(withdrawConsent),
      APIRoute(setFingerUnlock),
    ]
  }

  func consentText(_ request: GetConsentText, _ call: Call) async throws -> ConsentText {
    ConsentText(
      version: Consent.version, text: Consent.text,
      retentionDays: settings.retention.map { Self.days(Int64($0.secondsRoundedUp)) })
  }

  func listConsents(_ request: ListConsents, _ call: Call) async throws -> ConsentList {
    let (id, name) = try changes.target(request.name)
    try runner.current.checkSeesConsents(of: id, call.caller)
    let (catalog, now): (Catalog, Int64) = (try vault.catalog(), WallClock.unixSeconds)
    let stored: StoredOperator = try catalog.storedOperator(id)
    let consents: [ConsentInfo] = stored.templates.map { template in
      ConsentInfo(
        finger: template.finger, textVersion: template.consent.textVersion,
        given: WallClock.timestamp(template.enrolled), witness: runner.name(of: template.consent.witness),
        source: (template.consent.source ?? .enrollment).rawValue,
        lastUsed: WallClock.timestamp(template.lastUsed),
        daysLeft: settings.retention.map {
          Self.days(Int64($0.secondsRoundedUp) - catalog.disuse(of: template, at: now))
        })
    }
    return ConsentList(
      name: name.description, fingerUnlock: stored.fingerUnlock, consents: consents,
      withdrawn: stored.consentWithdrawn.map(WallClock.timestamp),
      retentionRunning: settings.retention != nil)
  }

  func withdrawConsent(_ request: WithdrawConsent, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try changes.target(request.name)
    let approval = try ChangeApproval(askOperator: request.askOperator, reset: request.reset)
    let grant: Grant = try await changes.authorize(
      changes.plan(.unenroll(id, nil), approval, for: call),
      purpose: "Withdraw the consent of \(name), and remove all fingers",
      for: call)
    await changes.willChangeFingers(id)
    return try await changes.apply(grant, .withdrawal)
  }

  func setFingerUnlock(_ request: SetFingerUnlock, _ call: Call) async throws -> OperatorChange {
    let (id, name) = try changes.target(request.name)
    let purpose: String = "Switch finger unlock \(request.enabled ? "on" : "off") for \(name)"
    return try await changes.make(.setFingerUnlock(id, request.enabled), purpose: purpose, for: call)
  }

  private static func days(_ seconds: Int64) -> Int { Int(max(0, seconds + 86_399) / 86_400) }
}
