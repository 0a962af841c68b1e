import BackendWire
import HTTPServer
import ThumblatchModel

/// The part of ntfy's HTTP interface that a device needs, with ntfy's own form for failures.
struct Topics: Sendable {
  private struct Failure: Encodable {
    let code: Int
    let http: Int
    let error: String
  }

  private static let streamHeaders: [String: String] = [
    "Content-Type": "application/x-ndjson; charset=utf-8", "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    // Otherwise nginx holds the lines back.
    "X-Accel-Buffering": "no",
  ]

  let hub: PushHub

  func publish(_ call: Call) throws -> Response {
    guard let topic = PushTopic(call.parameter) else { return try Self.noSuchTopic() }
    guard call.request.body.count <= PushPayload.longestBytes else {
      return try Self.failure(
        41301, "the message is longer than the limit of \(PushPayload.longestBytes) bytes")
    }
    let body: Bytes = call.request.body.isEmpty ? Bytes("triggered".utf8) : call.request.body
    return Response(status: 200, json: try hub.publish(body, to: topic))
  }

  func subscribe(_ call: Call) throws -> Response {
    guard let topic = PushTopic(call.parameter) else { return try Self.noSuchTopic() }
    let isPoll: Bool = ["1", "yes", "true"].contains(call.request.query["poll"]?.lowercased())
    guard let since = Self.since(call.request.query["since"] ?? "", isPoll: isPoll, at: call.now) else {
      return try Self.failure(
        40008, "since must be a message id, a Unix time, a duration, all, latest or none")
    }
    if isPoll {
      return Response(
        status: 200, headers: Self.streamHeaders, body: try hub.backlog(of: topic, since: since))
    }
    guard let stream = try hub.subscribe(to: topic, since: since) else {
      return try Self.failure(
        42903, "limit reached: too many active subscriptions", headers: ["Retry-After": "60"])
    }
    return Response(status: 200, headers: Self.streamHeaders, stream: stream)
  }

  private static func since(_ text: String, isPoll: Bool, at now: Moment) -> PushCache.Since? {
    switch text {
    case "": return isPoll ? .time(0) : .nothing
    case "all": return .time(0)
    case "latest": return .latest
    case "none": return .nothing
    default:
      if text.utf8.count == PushHub.idCharacters, text.isPlainName(limit: PushHub.idCharacters) {
        return .id(text)
      }
      if let seconds = Int64(text) { return .time(seconds) }
      return (try? Duration(parsing: text, as: "since")).map {
        .time(now.unixSeconds - $0.components.seconds)
      }
    }
  }

  private static func noSuchTopic() throws -> Response {
    try failure(40401, "a topic is 1 to 64 letters, digits, - or _")
  }

  /// The first three digits of a code are its status.
  private static func failure(_ code: Int, _ text: String, headers: [String: String] = [:]) throws -> Response
  {
    Response(
      status: code / 100, json: try JSON.encode(Failure(code: code, http: code / 100, error: text)),
      headers: headers)
  }
}
