import Accounts
import BackendClients
import BackendWire
import EventLoop
import ThumblatchAPI
import ThumblatchModel
import Vault

/// How news from one backend reaches the device: the push stream, and polling, which is slower while that is open.
///
/// Anyone who knows the address can push, so a push only starts a fetch or is passed on as text.
@ServiceActor
final class Channel {
  /// A stream that lasted this long was no failure.
  private static let steadyTime: Duration = .seconds(60)

  private let context: ChannelContext
  private(set) var inbox: Inbox?
  private(set) var orders: Orders?
  private let approvals: ApprovalHandover?
  private let stream: PushStream?
  private var listener: Task<Void, Never>?
  private var isStopped: Bool = false
  private var alerts: TokenBucket = TokenBucket(burst: 10, thenEvery: .seconds(5))

  init(_ context: ChannelContext, orders: Orders?) {
    (self.context, self.orders) = (context, orders)
    approvals = orders.map { ApprovalHandover(context, client: $0.client) }
    stream = context.settings.pushURL.map { PushStream(context.backend.client.connection, base: $0) }
    if case .challenge(let client) = context.backend { inbox = Inbox(context, backend: client) }
    context.roundEnded = { [weak self] in self?.update() }
  }

  /// For `status`. Nil without a `push_url`.
  var streamState: String? {
    context.settings.pushURL.map { _ in
      context.isStreaming ? "connected" : listener == nil ? "idle" : "connecting"
    }
  }

  func update() {
    guard !isStopped, let catalog = try? context.access.vault.catalog() else { return }
    if let stream, !catalog.isRevoked, expectsNews(catalog) {
      listener = listener ?? ServiceActor.spawn { [self] in await listen(to: stream) }
    } else {
      stopListening()
    }
    approvals?.update()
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

  func stop() {
    isStopped = true
    approvals?.stop()
    stopListening()
    for job in [inbox?.fetching, inbox?.registering, orders?.fetching, orders?.registering] {
      job?.stop()
      job?.work = nil
    }
    orders?.membership.stop()
    (inbox, orders) = (nil, nil)
  }

  private func expectsNews(_ catalog: Catalog) -> Bool {
    orders?.isRegistered == true
      || (inbox != nil && catalog.owners.contains { catalog.kind(of: context.account(of: $0)) != nil })
  }

  private func stopListening() {
    listener?.cancel()
    (listener, context.isStreaming) = (nil, false)
  }

  private func listen(to stream: PushStream) async {
    var retries = Retries(of: "the push stream of \(context.name)")
    var openings: Int = 0
    while !Task.isCancelled {
      var openedAt: Instant?
      var failure: any Error
      do {
        failure = await stream.follow(try await context.topic()) { @ServiceActor [self] news in
          switch news {
          case .push(let payload): receive(payload)
          case .opened:
            guard openedAt == nil, listener != nil else { return }
            (openedAt, openings, context.isStreaming) = (.now, openings + 1, true)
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
      context.isStreaming = false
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
      context.access.accounts.tellWatchers(of: context.name, event)
    case nil: break
    }
  }
}
