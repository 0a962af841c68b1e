import EventLoop
import Prompting
import Vault

/// Operators' logins to backends, in all four dialects, and the tokens that come of them.
@ServiceActor
package struct Accounts {
  package let fingerReports: FingerReports
  package var registry: AccountRegistry { access.accounts }
  package var tokens: AccessTokens { access.tokens }
  package var deviceClients: DeviceClients { access.deviceClients }

  private let access: BackendAccess<LoginStore>
  private let settings: LiveSettings
  private let browserSignIns: BrowserSignIns = BrowserSignIns()

  package init(
    vault: LoginStore, signer: DeviceSigner, runner: GateRunner, events: EventHub, settings: LiveSettings
  ) {
    let registry = AccountRegistry(settings.backends, runner: runner, events: events)
    let deviceClients = DeviceClients(vault: signer, runner: runner, accounts: registry)
    access = BackendAccess(
      vault: vault, runner: runner, events: events, accounts: registry,
      tokens: AccessTokens(vault: vault, runner: runner, deviceClients: deviceClients),
      deviceClients: deviceClients)
    fingerReports = FingerReports(access)
    self.settings = settings
    access.tokens.onLoginEnded = fingerReports.loginEnded
  }

  /// For another feature that talks to backends, and has its own part of the vault.
  package func access<Area>(with vault: Area) -> BackendAccess<Area> {
    BackendAccess(
      vault: vault, runner: access.runner, events: access.events, accounts: registry, tokens: tokens,
      deviceClients: deviceClients)
  }

  package func routes(with hooks: SignInHooks) -> [APIRoute] {
    let (vault, runner): (LoginStore, GateRunner) = (access.vault, access.runner)
    let steps = LoginSteps(vault: vault, runner: runner, tokens: tokens, hooks: hooks)
    let logins = Logins(
      vault: vault, runner: runner, accounts: registry, tokens: tokens, hooks: hooks,
      challenge: ChallengeLogins(vault: vault, runner: runner, tokens: tokens, steps: steps),
      webauthn: WebAuthnLogins(vault: vault, tokens: tokens, steps: steps, settings: settings),
      oidc: OIDCLogins(vault: vault, runner: runner, steps: steps, browserSignIns: browserSignIns),
      supabase: SupabaseLogins(
        vault: vault, accounts: registry, tokens: tokens, steps: steps, fingerReports: fingerReports))
    let devices = AccountDevices(vault: vault, runner: runner, accounts: registry, tokens: tokens)
    let proofs = DPoPProofs(vault: vault, runner: runner, accounts: registry, tokens: tokens)
    return [logins.routes, devices.routes, logins.oidc.routes, proofs.routes, logins.supabase.routes].flatMap
    { $0 }
  }

  package func sessionEnded() {
    tokens.forgetAll()
    browserSignIns.sessionEnded()
  }
}
