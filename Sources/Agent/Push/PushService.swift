import Backends
import EventLoop
import Gatekeeper
import ThumblatchModel
import Vault

/// Keeps the device in touch with its backends.
@ServiceActor
final class PushService {
  private let access: BackendAccess
  private let settlement: Settlement
  private let readerState: @ServiceActor () -> ReaderState
  private var channels: [String: Channel] = [:]
  /// Whose channels they are. A reset makes a new device.
  private var deviceID: String?
  /// The logins that are being made or registered.
  private var signingIn: Set<ItemKey> = []
  private var isStopped: Bool = false

  init(
    _ access: BackendAccess, settlement: Settlement, readerState: @escaping @ServiceActor () -> ReaderState
  ) {
    (self.access, self.settlement, self.readerState) = (access, settlement, readerState)
  }

  func update() {
    let current: String? = isStopped ? nil : try? access.vault.catalog().deviceID
    if current != deviceID {
      closeChannels()
      deviceID = current
      for backend in access.accounts.backends where current != nil {
        channels[backend.settings.name] = makeChannel(to: backend)
      }
    }
    for (name, channel) in channels where !signingIn.contains(where: { $0.name == name }) { channel.update() }
  }

  /// The next `update` opens new channels.
  func backendsChanged() { closeChannels() }

  /// A sign-in takes several commits. The backend's channel does not act on those before the last.
  func pausingUpdates<Value>(for account: BackendAccount, _ signIn: @ServiceActor () async throws -> Value)
    async throws -> Value
  {
    signingIn.insert(account.login)
    defer { signingIn.remove(account.login) }
    return try await signIn()
  }

  /// Called before a new login is stored.
  func finishOrders(from backend: String) async { await orders(from: backend)?.finishBeforeSignIn() }

  /// Called once a new login is stored and its keys are registered.
  func signedIn(_ account: BackendAccount) async { await channels[account.login.name]?.signedIn(account) }

  func stop() {
    isStopped = true
    closeChannels()
  }

  /// Nil unless the backend has `orders = yes`.
  func orders(from backend: String) -> Orders? { channels[backend]?.orders }

  func inbox(of account: BackendAccount) throws(ThumblatchError) -> Inbox {
    guard let inbox = channels[account.login.name]?.inbox else {
      throw ThumblatchError(
        .cancelled, "The agent is stopping, or the backend's settings have changed.", action: .retry)
    }
    return inbox
  }

  /// `connected`, `connecting`, or `idle` while nobody is signed in. Nil for a backend without push.
  func streamState(of backend: String) -> String? { channels[backend]?.streamState }

  /// Nil for a backend that sends neither confirmations nor orders.
  private func makeChannel(to backend: Backend) -> Channel? {
    let context = ChannelContext(backend, access)
    let orders: Orders? = access.deviceClients.client(of: context.name).map { client in
      let reports = Reports(context, client: client, readerState: readerState)
      let membership = Membership(context, client: client, reports: reports)
      return Orders(context, client: client, membership: membership, settlement: settlement)
    }
    return orders != nil || backend.settings.dialect == .challenge ? Channel(context, orders: orders) : nil
  }

  private func closeChannels() {
    for channel in channels.values { channel.stop() }
    (channels, deviceID) = ([:], nil)
  }
}
