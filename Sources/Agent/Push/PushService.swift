import Backends
import EventLoop
import Vault

/// Keeps the device in touch with its backends.
@ServiceActor
final class PushService {
  private unowned let agent: Agent
  private var channels: [String: Channel] = [:]
  /// Whose channels they are. A reset makes a new device.
  private var deviceID: String?
  private var isStopped: Bool = false

  init(agent: Agent) { self.agent = agent }

  /// Called at start, and whenever the session or the vault may have changed.
  func update() {
    let current: String? = isStopped ? nil : try? agent.vault.catalog().deviceID
    if current != deviceID {
      for channel in channels.values { channel.stop() }
      (channels, deviceID) = ([:], current)
      for backend in agent.backends where backend.settings.dialect == .challenge || backend.settings.orders {
        channels[backend.settings.name] = current.map { Channel(backend, of: agent, deviceID: $0) }
      }
    }
    for channel in channels.values { channel.update() }
  }

  /// Called before a new login is stored, so that an order that was given earlier does not hit it.
  func finishOrders(from backend: String) async { await channels[backend]?.finishOrders() }

  /// Called once a new login is stored and its keys are registered.
  func signedIn(_ account: BackendAccount) async {
    update()
    await channels[account.login.name]?.signedIn(account)
  }

  func stop() {
    isStopped = true
    update()
  }

  /// Nil unless the backend knows the device key.
  func deviceClient(of backend: String) -> DeviceClient? {
    channels[backend]?.orders.flatMap { $0.isRegistered ? $0.client : nil }
  }

  /// Nil unless the backend has `orders = yes`.
  func orders(from backend: String) -> Orders? { channels[backend]?.orders }

  func inbox(of account: BackendAccount) -> Inbox? { channels[account.login.name]?.inbox }

  /// `connected`, `connecting`, or `idle` while nobody is signed in. Nil for a backend without push.
  func streamState(of backend: String) -> String? { channels[backend]?.streamState }
}
