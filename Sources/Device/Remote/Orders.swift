import Accounts
import BackendClients
import BackendWire
import EventLoop
import Gatekeeper
import Payments
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Fetches one backend's orders with the device key, in any session or none, and carries them out.
@ServiceActor
final class Orders {
  let fetching: RetryingJob
  /// A job of its own, so that a login or an address that is refused cannot hold up an order.
  let registering: RetryingJob

  private let context: ChannelContext
  let client: DeviceClient
  let membership: Membership
  /// Why the orders were not finished before the latest sign-in.
  private(set) var warningForSignIn: String?
  private let settlement: Settlement
  /// The logins that the backend has been told are on this device.
  private var registeredLogins: Set<ItemKey> = []
  /// Counts new logins, so that a registration can tell that its login was replaced while it ran.
  private var replacements: Int = 0
  /// The backend has been given the device's push address.
  private var isAddressed: Bool = false
  /// What `update` last saw.
  private var seen: (isRegistered: Bool, unregistered: ItemKey?) = (false, nil)

  init(_ context: ChannelContext, client: DeviceClient, membership: Membership, settlement: Settlement) {
    (self.context, self.client, self.membership, self.settlement) = (context, client, membership, settlement)
    fetching = RetryingJob("fetching orders from \(context.name)")
    registering = RetryingJob("registering the device with \(context.name)")
    fetching.work = { try await self.asKnownDevice(self.carryOutAll) }
    registering.work = { try await self.asKnownDevice(self.register) }
    client.onNews = { [weak self] in
      if (try? self?.access.vault.catalog().isRevoked) == false { self?.fetching.request() }
    }
  }

  var isRegistered: Bool { link?.isRegistered == true }

  func update() {
    let (before, now) = (seen, (isRegistered: isRegistered, unregistered: unregistered?.login))
    seen = now
    // A revocation must land even if its push is lost.
    fetching.interval = context.pollInterval(
      isAddressed: isAddressed, unpolled: context.settings.pushURL.map { _ in ChannelContext.slowPoll })
    if now.isRegistered != before.isRegistered { now.isRegistered ? fetching.start() : fetching.stop() }
    if now != before {
      now.isRegistered || now.unregistered != nil ? registering.start() : registering.stop()
    }
    membership.update()
  }

  /// Pushes may have been lost, and the backend may have dropped an address that did not answer.
  func streamOpened(again: Bool) {
    if again { isAddressed = false }
    registering.request()
    fetching.request()
    membership.streamOpened(again: again)
  }

  /// Carries out the waiting orders before a new login is stored, so that an older order cannot end the new login.
  func finishBeforeSignIn() async {
    warningForSignIn = await fetching.runNow().map { error in
      Log.warning(
        "a sign-in to \(context.name) went on although the backend's orders could not be carried out")
      return
        "The backend's orders could not be carried out first, so an earlier one may still end this login."
        + ((error as? ThumblatchError).map { " \($0.message)" } ?? "")
    }
  }

  /// Runs `store`, which puts the fleet's key in the vault, and then registers the login and the push address again.
  /// The backend may be another one than before, or may have refused them until now.
  func join(by store: @ServiceActor () async throws -> Void) async throws {
    try await membership.join {
      try await store()
      (registeredLogins, isAddressed) = ([], false)
    }
    await registering.runNow()
    // For the voucher that says that the device has joined.
    await fetching.runNow()
    settlement.askAgain()
  }

  func loginReplaced(_ login: ItemKey) {
    registeredLogins.remove(login)
    replacements += 1
  }

  private var access: BackendAccess<RemoteStore> { context.access }
  private var link: BackendLink? { try? access.vault.catalog().link(to: context.name) }
  private var unregistered: BackendAccount? {
    context.account.flatMap { registeredLogins.contains($0.login) ? nil : $0 }
  }

  private func asKnownDevice(_ work: @ServiceActor () async throws -> Void) async throws {
    defer { context.roundEnded() }
    do {
      try await work()
    } catch is DeviceClient.UnknownDevice {
      Log.warning(
        "the backend \(context.name) no longer knows this device, which registers with the next login")
      (registeredLogins, isAddressed) = ([], false)
      try await access.vault.updateLink(context.speakForDevice()) { $0.isRegistered = nil }
    }
  }

  private func register() async throws {
    var failure: (any Error)?
    do { if let account = unregistered { try await register(with: account) } } catch { failure = error }
    if isRegistered, !isAddressed, (failure as? ThumblatchError)?.retryAfter == nil,
      let address = try await context.pushAddress()
    {
      try await client.setPushAddress(address)
      isAddressed = true
      // The backend could not push until now, so fetch what has been waiting.
      fetching.request()
    }
    if let failure { throw failure }
  }

  private func register(with account: BackendAccount) async throws {
    let (key, name, before) = (
      try access.vault.catalog().devicePublicKey, try access.vault.catalog().deviceName, replacements
    )
    try await access.tokens.request(account, .own) { [client] in
      try await client.register(key, name: name, access: $0)
    }
    try await access.vault.updateLink(context.speakForDevice()) { $0.isRegistered = true }
    if replacements == before { registeredLogins.insert(account.login) }
    settlement.askAgain()
  }

  private func carryOutAll() async throws {
    let wasClone: Bool = client.standing?.clone == true
    let list: DeviceAPI.OrderList = try await client.orders()
    if list.standing?.clone == true, !wasClone {
      Log.error("the backend \(context.name) has found that this device is a clone; run thumblatch reset")
    }
    settlement.wakeForwarding()
    membership.noteRoster(in: list)
    for order in list.orders(after: link?.lastOrder) { try await carryOut(order) }
    // After the orders, so that a full disk cannot hold up a lock.
    if let standing = list.standing { try await keep(standing) }
    guard let done = list.acknowledgement else { return }
    try await client.acknowledge(done)
    if list.more == true { fetching.request() }
  }

  /// It writes once in a run of the agent, and when the backend's record of the device changes.
  private func keep(_ standing: DeviceAPI.Standing) async throws {
    try await access.vault.updateLink(context.speakForDevice()) { [url = context.settings.url] in
      $0.noteContact(run: DeviceClient.run, voucher: standing.voucher, ledger: standing.ledger, at: url)
    }
    if isAddressed, !standing.push, !standing.clone {
      isAddressed = false
      registering.request()
    }
  }

  private func carryOut(_ order: DeviceAPI.Order) async throws {
    guard let action = order.action else { return }
    let steps: [Order] = try steps(of: action)
    for (index, step) in steps.enumerated() {
      try await access.vault.obey(
        access.runner.authorize(.obey(step), for: .own), from: context.name, order: order.id,
        isLastStep: index == steps.count - 1)
    }
    if steps.isEmpty {
      // The order concerns nothing here. Note it as done, or a later round could apply it to a newer login.
      try await access.vault.updateLink(context.speakForDevice()) { $0.lastOrder = order.id }
    }
    for step in steps {
      let event = Event(.order) { event in
        event.order = order.type
        if case .destroy(let key) = step, case .operator(let id) = key.owner {
          event.operator = access.runner.name(of: id)
        }
      }
      access.accounts.tellWatchers(of: context.name, event)
    }
  }

  private func steps(of action: DeviceAPI.Order.Action) throws -> [Order] {
    let catalog: Catalog = try access.vault.catalog()
    func destroying(_ kind: ItemKey.Kind?, where isMeant: (Item) -> Bool) -> [Order] {
      catalog.owners.compactMap { owner in kind.map { context.login(of: owner).sibling($0) } }
        .filter { catalog.item($0).map(isMeant) == true }.map(Order.destroy)
    }
    return switch action {
    case .lock: [.lock]
    case .revokeDevice: [.revokeDevice]
    case .signOut(let account):
      destroying(.login) { $0.account.map { DeviceAPI.isSameAccount($0, account) } == true }
    case .revokeKey(let key):
      destroying(context.settings.dialect.keyKind) { $0.versions.last?.publicKey == key }
    }
  }
}
