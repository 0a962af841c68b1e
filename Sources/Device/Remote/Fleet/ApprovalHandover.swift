import Accounts
import BackendClients
import BackendWire
import EventLoop
import ThumblatchModel
import Vault

/// Gives the fleet's backend the key that signs approvals of actions, and each approval, in any session or none.
///
/// The backend says how far it has got, so one that was restored gets again what it has lost.
@ServiceActor
final class ApprovalHandover {
  private struct Position: Equatable {
    let key: String?
    let last: Int64
    let mark: DeviceAPI.ApprovalMark
  }

  private let context: ChannelContext
  private let client: DeviceClient
  private let sending: RetryingJob
  /// The backend's last word. Nil until it has spoken, and for one that collects no approvals.
  private var mark: DeviceAPI.ApprovalMark?
  private var listsSeen: Int = 0
  /// Where both sides stood when a round was last asked for. If that round fails, the job tries again.
  private var asked: Position?

  init(_ context: ChannelContext, client: DeviceClient) {
    (self.context, self.client) = (context, client)
    sending = RetryingJob(
      "sending approvals to \(context.name)", limit: TokenBucket(burst: 8, thenEvery: .seconds(1)))
    sending.work = { [weak self] in try await self?.send() }
  }

  func update() {
    if client.listsFetched != listsSeen, client.standing?.approvals != mark {
      (mark, asked) = (client.standing?.approvals, nil)
    }
    listsSeen = client.listsFetched
    guard let catalog = try? vault.catalog(), catalog.link(to: context.name).fleet != nil, let mark else {
      return stop()
    }
    let now = Position(key: catalog.tokenKey?.id, last: catalog.lastApproval, mark: mark)
    guard now != asked else { return }
    asked = now
    sending.start()
  }

  func stop() {
    asked = nil
    sending.stop()
  }

  private var vault: RemoteStore { context.access.vault }

  private func send() async throws {
    let key: TokenKey = try await vault.tokenKey()
    var hasOfferedKey: Bool = false
    while let before = mark {
      let reached: Int64 = try await vault.noteCollected(upTo: before)
      let tokens: [String] = try await vault.approvals(
        after: reached, mostBytes: DeviceAPI.ApprovalBatch.mostBytes)
      guard !tokens.isEmpty || (before.key != key.id && !hasOfferedKey) else { return }
      let after: DeviceAPI.ApprovalMark = try await client.handIn(
        DeviceAPI.ApprovalBatch(publicKey: key.publicKey, after: reached, tokens: tokens))
      guard tokens.isEmpty || after.hash != before.hash else {
        throw ThumblatchError(.serverError, "The backend does not keep the approvals that it is sent.")
      }
      (mark, hasOfferedKey) = (after, true)
    }
  }
}
