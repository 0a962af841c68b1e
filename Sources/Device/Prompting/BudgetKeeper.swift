import Audit
import EventLoop
import Gatekeeper
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Holds calls to their Unix user's budget, and remembers who ran into it. What a call writes is counted by the vault.
@ServiceActor
package final class BudgetKeeper {
  private struct Offender: Hashable {
    let user: UInt32
    let budget: String
    /// What the user did, to follow its name.
    let deed: String
  }

  var log: @ServiceActor (AuditRecord) -> Void = { _ in }

  private let vault: ProofStore
  private var pinSenders: [CallID: Caller] = [:]
  private var entries: Repeats<Offender> = Repeats()
  private var recent: [Offender: (calls: Int, last: Instant)] = [:]

  init(vault: ProofStore) {
    self.vault = vault
    vault.observeRefusals { [weak self] user, resource in
      ServiceActor.spawn { [self] in self?.noteRefusal(of: resource, to: user) }
    }
  }

  /// The users who ran into a budget in the last hour.
  package var excesses: [BudgetExcess] {
    recent.filter { isRecent($0.value.last) }.map { offender, run in
      let name: String? = Users.name(ofUser: offender.user)
      return BudgetExcess(
        user: Int64(offender.user), name: name, budget: offender.budget, calls: run.calls,
        message: "Unix user \(offender.user)\(name.map { " (\($0))" } ?? "") \(offender.deed).")
    }.sorted { ($0.user, $0.budget) < ($1.user, $1.budget) }
  }

  package func scale(toLogSize entries: Int, tpmLifetime writes: Int) {
    vault.withBudgets { $0.scale(toLogSize: entries, tpmLifetime: writes) }
  }

  /// Throws `rate_limited` unless the caller has some of each resource left.
  package func require(_ resources: [Resource], of caller: Caller) throws(ThumblatchError) {
    guard caller.standing != .agent else { return }
    for resource in resources {
      guard let refusal = vault.withBudgets({ $0.refusal(of: resource, to: caller.user, at: .now) }) else {
        continue
      }
      noteRefusal(of: resource, to: caller.user)
      throw refusal
    }
  }

  /// Throws `rate_limited` unless the caller may send a PIN. The wait is the gate's, for the PIN's operator.
  func requirePIN(from caller: Caller, waitPastBudget wait: Duration?) throws(ThumblatchError) {
    for resource in Budgets.resources(forPINFrom: caller) where resource != .wrongPINs || wait != .zero {
      do {
        try require([resource], of: caller)
      } catch {
        guard resource == .wrongPINs, let wait, wait.secondsRoundedUp < error.retryAfter ?? 0 else {
          throw error
        }
        throw ThumblatchError(.rateLimited, error.message, retryAfter: wait)
      }
    }
  }

  /// The Unix user whose budget pays for the PIN that this call is checking.
  func payer(ofPIN call: CallID) -> UInt32? {
    pinSenders[call].flatMap { Budgets.resources(forPINFrom: $0).isEmpty ? nil : $0.user }
  }

  package func noteApproval(for caller: Caller) { vault.withBudgets { $0.noteApproval(for: caller.user) } }

  /// Requires one, and counts it.
  package func spend(_ resource: Resource, of caller: Caller) throws(ThumblatchError) {
    try require([resource], of: caller)
    vault.withBudgets { $0.spend(1, of: resource, by: caller.user, at: .now) }
  }

  /// Counts each PIN that was looked at against the user who sent it.
  func note(_ event: Gate.Event, _ effects: [Gate.Effect]) {
    if case .pinOffered(let call, _, _, let sender) = event,
      effects.contains(where: { if case .checkPIN = $0 { true } else { false } })
    {
      pinSenders[call] = sender
    }
    if case .pinChecked(let call, let verdict) = event, let sender = pinSenders.removeValue(forKey: call),
      case .success(let isRight) = verdict
    {
      vault.withBudgets { $0.notePIN(from: sender, wasRight: isRight, at: .now) }
    }
  }

  func note(_ loop: AppLoop, of caller: Caller) {
    note(Offender(user: caller.user, budget: loop.rawValue, deed: loop.deed))
  }

  private func noteRefusal(of resource: Resource, to user: UInt32) {
    note(
      Offender(user: user, budget: resource.rawValue, deed: "has used up its budget of \(resource.counted)"))
  }

  private func note(_ offender: Offender) {
    let earlier: Int = recent[offender].flatMap { isRecent($0.last) ? $0.calls : nil } ?? 0
    recent[offender] = (earlier + 1, .now)
    guard let times = entries.count(offender, at: .now) else { return }
    entries.noteLogged(offender, at: .now)
    Log.warning("Unix user \(offender.user) \(offender.deed)")
    log(
      AuditRecord(.rateLimited) { record in
        (record.user, record.detail, record.repeats) = (
          offender.user, offender.budget, times > 1 ? times : nil
        )
      })
  }

  private func isRecent(_ time: Instant) -> Bool { .now - time < Repeats<Offender>.window }
}
