import Accounts
import BackendWire
import Configuration
import EventLoop
import Gatekeeper
import ThumblatchModel
import Vault

/// What the parts of one backend's `Channel` share.
@ServiceActor
final class ChannelContext {
  /// How long a lost push may hold something up, unless `poll` asks for more.
  static let slowPoll: Duration = .seconds(300)

  let access: BackendAccess<RemoteStore>
  let backend: Backend
  var isStreaming: Bool = false
  /// A part calls it after a round, which may have changed what the others should do.
  var roundEnded: @ServiceActor () -> Void = {}

  init(_ backend: Backend, _ access: BackendAccess<RemoteStore>) {
    (self.backend, self.access) = (backend, access)
  }

  var settings: BackendSettings { backend.settings }
  var name: String { settings.name }

  /// The session's operator's, if they are signed in.
  var account: BackendAccount? {
    access.runner.current.sessionOperator.map { account(of: .operator($0)) }
      .flatMap { access.tokens.isSignedIn($0) ? $0 : nil }
  }

  func login(of owner: Owner) -> ItemKey { ItemKey(owner: owner, kind: .login, user: nil, name: name) }

  func account(of owner: Owner) -> BackendAccount {
    BackendAccount(backend: backend, login: login(of: owner))
  }

  func speakForDevice() async throws -> Grant {
    try await access.runner.authorize(.speakForDevice(backend: name), for: .own)
  }

  /// Nil without a `push_url`.
  func pushAddress() async throws -> Secret? {
    guard let base = settings.pushURL else { return nil }
    return Secret(text: try await topic().address(at: base))
  }

  /// An open stream does not show that the backend's pushes get into it, so it only slows the polling down.
  /// `unpolled` stands in for `poll = never`.
  func pollInterval(isAddressed: Bool, unpolled: Duration? = nil) -> Duration? {
    guard (try? access.vault.catalog().isRevoked) != true else { return nil }
    guard let poll = settings.poll else { return unpolled }
    return isStreaming && isAddressed ? min(poll * 10, max(poll, Self.slowPoll)) : poll
  }

  func topic() async throws -> PushTopic {
    let link: BackendLink = try await access.vault.updateLink(speakForDevice()) {
      $0.pushTopic = $0.pushTopic ?? Secret(text: PushTopic().name)
    }
    guard let topic = link.pushTopic.flatMap({ PushTopic($0.text) }) else {
      throw ThumblatchError(.internal, "The stored push topic is not valid.")
    }
    return settings.pushURL?.hasSuffix(PushTopic.ownPath) == true ? topic : topic.shortened
  }
}
