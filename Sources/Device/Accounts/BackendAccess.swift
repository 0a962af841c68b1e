import Prompting
import Vault

/// What a feature is given so that it can talk to backends, as an operator or as the device.
package struct BackendAccess<Area: VaultArea> {
  /// The feature's own part of the vault.
  package let vault: Area
  package let runner: GateRunner
  package let events: EventHub
  package let accounts: AccountRegistry
  package let tokens: AccessTokens
  package let deviceClients: DeviceClients
}
