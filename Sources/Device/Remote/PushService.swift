import Accounts
import EventLoop
import Payments
import Prompting
import ThumblatchModel
import Vault

/// Keeps the device in touch with its backends.
@ServiceActor
package final class PushService {
  private let access: BackendAccess<RemoteStore>
  private let settlement: Settlement
  private let scanner: Scanner
  private var channels: [String: Channel] = [:]
  /// The device that the channels were opened for. A reset changes the id, and new channels are opened.
  private var deviceID: String?
  private var isStopped: Bool = false

  init(
    _ access: BackendAccess<RemoteStore>, settlement: Settlement, scanner: Scanner
  ) {
    (self.access, self.settlement, self.scanner) = (access, settlement, scanner)
  }

  package func update() {
    let current: String? = isStopped ? nil : try? access.vault.catalog().deviceID
    if current != deviceID {
      closeChannels()
      deviceID = current
      for backend in access.accounts.backends where current != nil {
        channels[backend.settings.name] = makeChannel(to: backend)
      }
    }
    for (name, channel) in channels where !access.accounts.hasSignInUnderWay(at: name) { channel.update() }
  }

  /// The next `update` opens new channels.
  package func backendsChanged() { closeChannels() }

  /// Waiting orders are carried out before a login is stored, and the device registers with the new login after.
  package var signInHooks: SignInHooks {
    var hooks = SignInHooks()
    hooks.willStoreLogin = { [self] backend in await orders(from: backend)?.finishBeforeSignIn() }
    hooks.keyRegistered = { [self] account in await channels[account.login.name]?.signedIn(account) }
    hooks.signedIn = { [self] account in
      let backend: String = account.login.name
      let warning: String? = orders(from: backend)?.warningForSignIn
      await channels[backend]?.signedIn(account)
      await settlement.fetchReceiptKey(from: backend)
      return warning
    }
    return hooks
  }

  package func stop() {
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
  package func streamState(of backend: String) -> String? { channels[backend]?.streamState }

  /// Nil for a backend that sends neither confirmations nor orders.
  private func makeChannel(to backend: Backend) -> Channel? {
    let context = ChannelContext(backend, access)
    let orders: Orders? = access.deviceClients.client(of: context.name).map { client in
      let reports = Reports(context, client: client, scanner: scanner)
      let membership = Membership(context, client: client, reports: reports, scanner: scanner)
      return Orders(context, client: client, membership: membership, settlement: settlement)
    }
    return orders != nil || backend.settings.dialect == .challenge ? Channel(context, orders: orders) : nil
  }

  private func closeChannels() {
    for channel in channels.values { channel.stop() }
    (channels, deviceID) = ([:], nil)
  }
}
