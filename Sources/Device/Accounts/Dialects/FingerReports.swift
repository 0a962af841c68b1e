import BackendClients
import EventLoop
import Gatekeeper
import Posix
import Prompting
import ThumblatchModel
import Vault

/// Tells `supabase` backends when finger unlock is switched on or off. An account's reports go one after another,
/// so that an old one cannot overwrite a new one.
@ServiceActor
package final class FingerReports {
  typealias Sending = Task<Result<FingerReport, any Error>, Never>

  private let vault: LoginStore
  private let runner: GateRunner
  private let configured: AccountRegistry
  private let tokens: AccessTokens
  /// By login.
  private var queues: [ItemKey: SerialTasks] = [:]
  private var lastAttempt: (session: UInt64, isOn: Bool)?

  private static let longestWait: Duration = .seconds(3)

  init(_ access: BackendAccess<LoginStore>) {
    (vault, runner, configured, tokens) = (access.vault, access.runner, access.accounts, access.tokens)
  }

  /// A change of fingers destroys the operator's logins, so the access tokens for the reports are fetched
  /// before it, which works only in their own session. One that comes too late still serves its report.
  package func prepare(forChangeOf id: OperatorID) async {
    let accounts: [BackendAccount] = accounts(of: id)
    let done = Promise<Void>()
    guard !accounts.isEmpty, let alarm = try? Alarm({ done.resolve(()) }) else { return }
    alarm.set(.now + Self.longestWait)
    defer { alarm.set(nil) }
    let fetches: [Task<Void, Never>] = accounts.map { account in
      ServiceActor.spawn { [tokens] in _ = try? await tokens.token(for: account, .own) }
    }
    ServiceActor.spawn {
      for fetch in fetches { await fetch.value }
      done.resolve(())
    }
    await done.value()
  }

  /// Reports that the session's operator has had finger unlock switched on or off. That ends no login, so no
  /// sign-in follows that would report it. It is tried once in each of their sessions until it works.
  package func update() {
    let gate: Gate = runner.current
    guard let id = gate.sessionOperator, let stored = try? vault.catalog().operators[id],
      stored.switchUnreported == true
    else { return }
    let attempt: (UInt64, Bool) = (gate.sessionEpoch, stored.fingerUnlock)
    let accounts: [BackendAccount] = accounts(of: id).filter(tokens.isSignedIn)
    guard !accounts.isEmpty, lastAttempt.map({ $0 != attempt }) ?? true else { return }
    lastAttempt = attempt
    ServiceActor.spawn { [self] in
      var isKnown: Bool = true
      for account in accounts {
        guard case .supabase(let backend) = account.backend else { continue }
        do {
          _ = try await tokens.request(account, .own) {
            try await report(account, to: backend, access: $0).value.get()
          }
        } catch {
          Self.warn(of: error, at: account)
          isKnown = false
        }
      }
      // If this fails, the next session reports it again.
      if isKnown { try? await vault.noteReported(fingerUnlock: stored.fingerUnlock, of: id) }
    }
  }

  /// Called with the access token of a login that a change in the vault has just ended.
  func loginEnded(_ login: ItemKey, access: Secret) {
    guard let backend = configured.backend(named: login.name) else { return }
    reportInBackground(BackendAccount(backend: backend, login: login), access: access)
  }

  func reportInBackground(_ account: BackendAccount, access: Secret) {
    guard case .supabase(let backend) = account.backend else { return }
    let sending: Sending = report(account, to: backend, access: access)
    ServiceActor.spawn {
      if case .failure(let error) = await sending.value { Self.warn(of: error, at: account) }
    }
  }

  func report(_ account: BackendAccount, to backend: SupabaseBackend, access: Secret) -> Sending {
    let queue: SerialTasks = queues[account.login] ?? SerialTasks()
    queues[account.login] = queue
    return queue.add { [self] in
      do {
        let report: FingerReport = try standing(of: account.login.owner)
        try await backend.send(report, access: access)
        return .success(report)
      } catch {
        return .failure(error)
      }
    }
  }

  /// Waits for the reports that are on their way.
  func waitForReports(of account: BackendAccount) async { await queues[account.login]?.finish() }

  private static func warn(of error: any Error, at account: BackendAccount) {
    let cause: String = (error as? ThumblatchError)?.message ?? "It refused the access token."
    Log.warning("the backend \(account.login.name) was not told of finger unlock: \(cause)")
  }

  /// The operator's `supabase` accounts. Empty outside their own session, where their logins cannot be used.
  private func accounts(of id: OperatorID) -> [BackendAccount] {
    guard runner.current.sessionOperator == id else { return [] }
    return configured.backends.filter { $0.settings.dialect == .supabase }.map {
      BackendAccount(
        backend: $0, login: ItemKey(owner: .operator(id), kind: .login, user: nil, name: $0.settings.name))
    }
  }

  private func standing(of owner: Owner) throws -> FingerReport {
    let catalog: Catalog = try vault.catalog()
    let stored: StoredOperator? = if case .operator(let id) = owner { catalog.operators[id] } else { nil }
    return FingerReport(
      isEnabled: stored?.templates.isEmpty == false && stored?.fingerUnlock == true,
      deviceID: catalog.deviceID,
      deviceName: catalog.deviceName,
      deviceKey: catalog.devicePublicKey)
  }
}
