import Prompting
import Vault

/// What a feature is given so that it can talk to backends, as an operator or as the device.
struct BackendAccess {
  let vault: Vault
  let runner: GateRunner
  let events: EventHub
  let accounts: Accounts
  let tokens: AccessTokens
  let deviceClients: DeviceClients
}
