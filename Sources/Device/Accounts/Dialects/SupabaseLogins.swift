import BackendClients
import EventLoop
import Gatekeeper
import Posix
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Signing in to a `supabase` backend, and its record of finger unlock.
@ServiceActor
struct SupabaseLogins {
  let vault: LoginStore
  let accounts: AccountRegistry
  let tokens: AccessTokens
  let steps: LoginSteps
  let fingerReports: FingerReports

  var routes: [APIRoute] {
    [APIRoute(biometricSetup), APIRoute(reportBiometricSetup)]
  }

  func login(_ request: Login, _ account: BackendAccount, with backend: SupabaseBackend, _ call: Call)
    async throws -> Account
  {
    let ((user, password), start) = (try request.credentials(), Instant.now)
    // Wait for the reply even if the caller hangs up: without its tokens, the new session could not be ended.
    let issued: Tokens = try await ServiceActor.uncancelled {
      try await backend.signIn(user: user, password: password)
    }
    let terms: Terms = try await steps.store(
      NewLogin(user: user, tokens: issued, start: start), to: account, call
    ) {
      try await steps.proveSignIn(to: account, as: user, call)
    }
    fingerReports.reportInBackground(account, access: issued.access)
    return try steps.summary(of: account, provedBy: terms)
  }

  func biometricSetup(_ request: GetBiometricSetup, _ call: Call) async throws -> BiometricSetup {
    let (account, backend) = try supabaseAccount(request.backend, call)
    try steps.runner.budgets.spend(.backendCalls, of: call.caller)
    await fingerReports.waitForReports(of: account)
    let record: FingerRecord = try await tokens.request(account, call) {
      try await backend.fingerRecord(access: $0)
    }
    return BiometricSetup(
      enabled: record.isEnabled, biometricType: record.type, deviceId: record.deviceID,
      isThisDevice: record.deviceID == (try vault.catalog().deviceID),
      enabledAt: record.enabledAt.map(WallClock.timestamp))
  }

  func reportBiometricSetup(_ request: ReportBiometricSetup, _ call: Call) async throws -> BiometricSetup {
    let (account, backend) = try supabaseAccount(request.backend, call)
    try steps.runner.budgets.spend(.backendCalls, of: call.caller)
    let report: FingerReport = try await tokens.request(account, call) {
      try await fingerReports.report(account, to: backend, access: $0).value.get()
    }
    return BiometricSetup(
      enabled: report.isEnabled, biometricType: FingerReport.type, deviceId: report.deviceID,
      isThisDevice: true)
  }

  private func supabaseAccount(_ name: String?, _ call: Call) throws -> (BackendAccount, SupabaseBackend) {
    let account: BackendAccount = try accounts.account(name, call)
    guard case .supabase(let backend) = account.backend else {
      throw account.lacks("record of finger unlock")
    }
    return (account, backend)
  }
}
