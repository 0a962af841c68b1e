import BackendWire
import EventLoop
import HTTP
import Posix
import ThumblatchModel

/// Posts pushes to other people's servers. Each base URL has its own queue, so a slow one holds up no other.
@ServiceActor
final class OutsidePushes {
  private struct Job {
    let push: WaitingPush
    let topic: PushTopic
    let onEnd: @Sendable () -> Void
  }

  private static let sendersPerBase: Int = 16
  private static let mostWaiting: Int = 100_000
  private static let mostAttempts: Int = 7
  private static let longestPause: Duration = .seconds(300)
  private static let timeLimit: Duration = .seconds(10)

  private let token: Secret?
  private var waiting: [PushBase: ArraySlice<Job>] = [:]
  /// By the sequence of the push that each began with.
  private var senders: [PushBase: [Int64: Task<Void, Never>]] = [:]

  nonisolated init(token: Secret?) { self.token = token }

  /// Calls `onEnd` once the push is delivered or given up, and not if the server stops first.
  func send(
    _ push: WaitingPush, to topic: PushTopic, at base: PushBase, onEnd: @escaping @Sendable () -> Void
  ) {
    guard waiting[base, default: []].count < Self.mostWaiting else {
      Log.warning("a push was dropped, because too many are waiting for \(base.url)")
      return onEnd()
    }
    waiting[base, default: []].append(Job(push: push, topic: topic, onEnd: onEnd))
    guard senders[base, default: [:]].count < Self.sendersPerBase else { return }
    senders[base, default: [:]][push.sequence] = ServiceActor.spawn { [self] in
      while let job = waiting[base]?.popFirst() {
        await deliver(job, at: base)
        if !Task.isCancelled { job.onEnd() }
      }
      senders[base]?[push.sequence] = nil
    }
  }

  func close() async {
    waiting = [:]
    let tasks: [Task<Void, Never>] = senders.values.flatMap(\.values)
    for task in tasks { task.cancel() }
    for task in tasks { await task.value }
  }

  private func deliver(_ job: Job, at base: PushBase) async {
    var backoff = Backoff(from: .seconds(1), to: Self.longestPause)
    var cause: String = "it expired while it waited"
    for attempt in 1...Self.mostAttempts where Moment.now < job.push.expires {
      var retryAfter: Duration?
      do {
        let response: HTTPResponse = try await post(job, at: base)
        if (200..<300).contains(response.status) { return }
        cause = "status \(response.status)"
        guard response.status == 429 || response.status >= 500 else { break }
        retryAfter = response.retryAfter.map { min($0, Self.longestPause) }
      } catch {
        cause = error.error.message
      }
      guard attempt < Self.mostAttempts else { break }
      guard (try? await Task.sleep(for: backoff.next(retryAfter: retryAfter))) != nil else { return }
    }
    // The log names only the base, because whoever knows a topic can read it.
    Log.warning("a push to \(base.url) was given up: \(cause)")
  }

  private func post(_ job: Job, at base: PushBase) async throws(HTTPFailure) -> HTTPResponse {
    var headers: [String: Secret] = ["Content-Type": Secret(text: "application/json")]
    headers["Authorization"] = token.map { Secret(text: "Bearer \($0.text)") }
    var request = HTTPRequest(
      .post(Secret(job.push.payload)), url: job.topic.address(at: base.url), headers: headers,
      route: .fromEnvironment, timeLimit: Self.timeLimit)
    let response: HTTPResponse = try await HTTPClient().send(request)
    guard response.status == 507 else { return response }
    // ntfy counts a UnifiedPush message against its subscriber, and has none that it can charge. An ordinary message
    // counts against this server, and waits in the cache for a device that is away.
    request.url = "\(base.url)/\(job.topic.name)?firebase=no"
    return try await HTTPClient().send(request)
  }
}
