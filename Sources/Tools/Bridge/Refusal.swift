import HTTPServer
import ThumblatchAPI
import ThumblatchModel

/// A request that is not served. Its body has the shape of the agent's errors, so that a page reads both alike.
public struct Refusal: Error {
  private struct Members: Encodable {
    let code: String
    let title: String
    let message: String
    let action: ErrorAction
  }

  private let status: Int
  private let name: String
  private let members: Members

  public init(_ status: Int, _ code: ErrorCode, _ message: String) {
    let error = ThumblatchError(code, message)
    self.init(
      status: status, name: Interface.errorName(for: code),
      Members(code: code.rawValue, title: error.title, message: message, action: error.action))
  }

  private init(status: Int, name: String, _ members: Members) {
    (self.status, self.name, self.members) = (status, name, members)
  }

  public init(_ rejection: Rejection) {
    switch rejection {
    case .bodyTooLarge(let limit): self.init(413, .tooLarge, "The request is longer than \(limit) bytes.")
    case .stopping: self = .agentUnreachable("the bridge is stopping")
    }
  }

  /// The call was not made.
  static func agentUnreachable(_ cause: String) -> Refusal {
    Refusal(
      status: 503, name: "org.thumblatch.bridge.AgentUnreachable",
      Members(
        code: "agent_unreachable", title: "Agent unreachable", message: "No answer from the agent: \(cause).",
        action: .callTechnician))
  }

  public static let notFound: Refusal = Refusal(404, .notFound, "There is nothing here.")

  public func response(headers: [String: String] = [:]) -> Response {
    var more: [String: String] = headers
    if status == 401 { more["WWW-Authenticate"] = "Bearer" }
    let body: Bytes = (try? JSON.encode(ReplyMessage(members, error: name))) ?? []
    return Response(status, type: "application/json", headers: more, body: body + [0x0A])
  }
}

extension Response {
  /// Never cached, and never taken for another type.
  public init(
    _ status: Int = 200, type: String, headers: [String: String] = [:], body: Bytes = [],
    stream: ResponseStream? = nil
  ) {
    let always: [String: String] = [
      "Content-Type": type, "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff",
    ]
    self.init(status: status, headers: always.merging(headers) { $1 }, body: body, stream: stream)
  }
}
