import BackendClients
import BackendWire
import Configuration
import EventLoop
import Gatekeeper
import Prompting
import ThumblatchModel
import Vault

/// The access tokens of people whom the device vouches for. The device's own key fetches each, so nothing is stored.
@ServiceActor
final class VouchedTokens {
  private let vault: LoginStore
  private let runner: GateRunner
  private let deviceClients: DeviceClients
  /// A token is good only at the client that fetched it, which a change of the backend's settings replaces.
  private var held: [ItemKey: (payer: VouchedPayer, client: DeviceClient, token: AccessToken)] = [:]

  init(vault: LoginStore, runner: GateRunner, deviceClients: DeviceClients) {
    (self.vault, self.runner, self.deviceClients) = (vault, runner, deviceClients)
  }

  subscript(login: ItemKey) -> AccessToken? { held[login]?.token }

  func forgetAll() { held = [:] }

  /// A valid token that is not `refused`, for a caller whom the gate has allowed to use `login`.
  func token(for payer: VouchedPayer, as login: ItemKey, replacing refused: Secret?, under terms: Terms)
    async throws -> AccessToken
  {
    guard let client = deviceClients.registeredClient(of: login.name) else { throw login.signInRequired }
    if let kept = held[login], kept.payer == payer, kept.client === client,
      kept.token.isUsable(replacing: refused, at: .now)
    {
      return kept.token
    }
    let (start, roster): (Instant, Int64?) = (.now, try vault.catalog().link(to: login.name).fleet?.roster)
    let token = AccessToken(try await client.openLogin(for: payer, roster: roster), askedAt: start)
    try runner.confirm(terms)
    held[login] = (payer, client, token)
    return token
  }
}

extension BackendAccount {
  /// The same account for paying, which the device may vouch for.
  package func paying(in catalog: Catalog) -> BackendAccount {
    var account: BackendAccount = self
    account.vouched = settings.vouchedPayer(for: login, in: catalog)
    return account
  }
}

extension BackendSettings {
  /// A password login wins. Without one, the device vouches for a person to whom its site's roster gives an account.
  package func vouchedPayer(for login: ItemKey, in catalog: Catalog) -> VouchedPayer? {
    guard dialect == .webauthn, orders, !recognizes(catalog.item(login)?.notes) else { return nil }
    return catalog.vouchedPayer(for: login)
  }
}
