import Accounts
import BackendClients
import Cryptography
import EventLoop
import Gatekeeper
import Prompting
import ThumblatchModel
import Vault

/// Tells the backend of the approval keys that the device has made for the people whom it vouches for.
@ServiceActor
struct VouchedKeys {
  let vault: OutboxStore
  let runner: GateRunner
  let deviceClients: DeviceClients

  /// It does nothing for a key that a password login has registered.
  func register(_ credential: Item.Credential, _ key: PublicKey, of account: BackendAccount) async throws {
    guard let payer = credential.vouched else { return }
    guard let client = deviceClients.registeredClient(of: account.login.name) else {
      throw account.login.signInRequired
    }
    try await client.register(key: key, credentialID: Bytes(credential.id), for: payer)
  }

  /// For a key that the backend does not list, as when it was made offline or a restore has lost it. One that the
  /// backend refuses makes way for a new one, before anyone is prompted.
  func registerOrDiscard(keyOf account: BackendAccount, _ call: Call) async throws {
    guard let item = try vault.catalog().item(account.approvalKey), let credential = item.credential,
      let key = item.versions.last?.publicKey
    else { return }
    do {
      try await register(credential, key, of: account)
    } catch let error as ThumblatchError where error.code == .notRegistered {
      try await discard(keyOf: account, call)
    }
  }

  func discard(keyOf account: BackendAccount, _ call: Call) async throws {
    guard let item = try vault.catalog().item(account.approvalKey) else { return }
    try await vault.discardVouchedKey(runner.authorize(.manage(account.approvalKey, item.policy), for: call))
  }
}
