import BackendClients
import Configuration
import EventLoop
import Prompting
import Vault

/// The clients with which the device speaks for itself, one for each backend that has `orders = yes`.
@ServiceActor
package final class DeviceClients {
  private let vault: DeviceSigner
  private let runner: GateRunner
  private let accounts: AccountRegistry
  /// By backend. A client holds the device's token, so it is kept until the device is reset or the settings change.
  private var kept: [String: (client: DeviceClient, settings: BackendSettings, deviceID: String)] = [:]

  init(vault: DeviceSigner, runner: GateRunner, accounts: AccountRegistry) {
    (self.vault, self.runner, self.accounts) = (vault, runner, accounts)
  }

  package func client(of name: String) -> DeviceClient? {
    guard let backend = accounts.backend(named: name), backend.settings.orders,
      let deviceID = try? vault.catalog().deviceID
    else { return nil }
    if let old = kept[name], old.settings == backend.settings, old.deviceID == deviceID { return old.client }
    let client = DeviceClient(
      backend.client.connection, deviceID: deviceID,
      kept: { [vault] in
        let contact: BackendLink.Contact? = try? vault.catalog().link(to: name).contact
        return (contact?.run, contact?.voucher)
      },
      sign: { [vault, runner] in
        try await vault.signAsDevice(runner.authorize(.speakForDevice(backend: name), for: .own), message: $0)
      })
    kept[name] = (client, backend.settings, deviceID)
    return client
  }

  /// Nil unless the backend knows the device key.
  package func registeredClient(of name: String) -> DeviceClient? {
    (try? vault.catalog().link(to: name).isRegistered) == true ? client(of: name) : nil
  }
}

extension Catalog {
  /// What a backend's list of keys calls this device.
  package var deviceName: String { "thumblatch \(deviceID.prefix(8))" }
}
