import BackendWire
import Backends
import Configuration
import EventLoop
import Gatekeeper
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// How news from one backend reaches the device: the push stream, and polling while that is not open.
///
/// Anyone who knows the address can push, so a push only starts a fetch or is passed on as text.
@ServiceActor
final class Channel {
  /// A stream that lasted this long was no failure.
  private static let steadyTime: Duration = .seconds(60)

  unowned let agent: Agent
  let backend: Backend
  private(set) var inbox: Inbox?
  private(set) var orders: Orders?
  private let stream: PushStream?
  private var listener: Task<Void, Never>?
  private var isStreaming: Bool = false
  private var isStopped: Bool = false
  private var alerts: Allowance = Allowance(burst: 10, thenEvery: .seconds(5))

  init(_ backend: Backend, of agent: Agent, deviceID: String) {
    (self.backend, self.agent) = (backend, agent)
    stream = backend.settings.pushURL.map { PushStream(backend.client.connection, base: $0) }
    if case .challenge(let client) = backend { inbox = Inbox(self, backend: client) }
    if settings.orders { orders = Orders(self, deviceID: deviceID) }
  }

  var settings: BackendSettings { backend.settings }
  var name: String { settings.name }

  /// The session's operator's, if they are signed in.
  var account: BackendAccount? {
    agent.runner.current.sessionOperator.map { account(of: .operator($0)) }
      .flatMap { agent.tokens.isSignedIn($0) ? $0 : nil }
  }

  /// For `status`. Nil without a `push_url`.
  var streamState: String? {
    settings.pushURL.map { _ in isStreaming ? "connected" : listener == nil ? "idle" : "connecting" }
  }

  func login(of owner: Owner) -> ItemKey { ItemKey(owner: owner, kind: .login, user: nil, name: name) }

  private func account(of owner: Owner) -> BackendAccount {
    BackendAccount(backend: backend, login: login(of: owner))
  }

  func speakForDevice() async throws -> Grant {
    try await agent.runner.authorize(.speakForDevice(backend: name), for: .own)
  }

  /// Nil without a `push_url`.
  func pushAddress() async throws -> Secret? {
    guard let base = settings.pushURL else { return nil }
    return Secret(text: try await topic().address(at: base))
  }

  /// Nil while pushes can be counted on: the stream is open, and the backend has the address.
  func pollInterval(isAddressed: Bool) -> Duration? {
    (isStreaming && isAddressed) || (try? agent.vault.catalog().isRevoked) == true ? nil : settings.poll
  }

  func update() {
    guard !isStopped, let catalog = try? agent.vault.catalog() else { return }
    if let stream, !catalog.isRevoked, expectsNews(catalog) {
      listener = listener ?? ServiceActor.spawn { [self] in await listen(to: stream) }
    } else {
      stopListening()
    }
    inbox?.update()
    orders?.update()
  }

  /// Registers the device and the push address before the sign-in is reported. A failure is left to the retries.
  func signedIn(_ account: BackendAccount) async {
    orders?.loginReplaced(account.login)
    inbox?.loginReplaced()
    update()
    await orders?.registering.runNow()
    await inbox?.registering.runNow()
  }

  func finishOrders() async { await orders?.fetching.runNow() }

  func stop() {
    isStopped = true
    stopListening()
    for errand in [inbox?.fetching, inbox?.registering, orders?.fetching, orders?.registering] {
      errand?.stop()
      errand?.work = nil
    }
    orders?.membership.stop()
    // They hold this channel, for the sake of a round that is still under way.
    (inbox, orders) = (nil, nil)
  }

  private func expectsNews(_ catalog: Catalog) -> Bool {
    orders?.isRegistered == true
      || (inbox != nil && catalog.owners.contains { catalog.kind(of: account(of: $0)) != nil })
  }

  private func stopListening() {
    listener?.cancel()
    (listener, isStreaming) = (nil, false)
  }

  private func topic() async throws -> PushTopic {
    let link: BackendLink = try await agent.vault.updateLink(speakForDevice()) {
      $0.pushTopic = $0.pushTopic ?? Secret(text: PushTopic().name)
    }
    guard let topic = link.pushTopic.flatMap({ PushTopic($0.text) }) else {
      throw ThumblatchError(.internal, "The stored push topic is not valid.")
    }
    return topic
  }

  private func listen(to stream: PushStream) async {
    var retries = Retries(of: "the push stream of \(name)")
    var openings: Int = 0
    while !Task.isCancelled {
      var openedAt: Instant?
      var failure: any Error
      do {
        failure = await stream.follow(try await topic()) { @ServiceActor [self] news in
          switch news {
          case .push(let payload): receive(payload)
          case .opened:
            guard openedAt == nil, listener != nil else { return }
            (openedAt, openings, isStreaming) = (.now, openings + 1, true)
            retries.succeeded()
            inbox?.streamOpened(again: openings > 1)
            orders?.streamOpened(again: openings > 1)
            update()
          }
        }
      } catch {
        failure = error
      }
      guard !Task.isCancelled else { return }
      isStreaming = false
      update()
      if let openedAt, .now - openedAt >= Self.steadyTime { retries.startOver() }
      try? await Alarm.sleep(for: retries.failed(failure))
    }
  }

  private func receive(_ push: PushPayload) {
    switch push.kind {
    case .confirmationRequest: inbox?.note(push.confirmationId, challenge: push.challenge)
    case .orders: orders?.fetching.request()
    case .securityAlert:
      guard alerts.next <= .now else { return }
      alerts.use(at: .now)
      let event = Event(.securityAlert) {
        $0.alertType = push.alertType?.shortened(to: Limits.nameCharacters)
        $0.message = push.message?.shortened(to: Limits.purposeCharacters)
      }
      agent.tellWatchers(of: name, event)
    case nil: break
    }
  }
}
