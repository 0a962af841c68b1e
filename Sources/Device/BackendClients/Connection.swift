import Configuration
import EventLoop
import HTTP
import ThumblatchModel

/// The way to one backend: its addresses, whom to trust, and how long to wait.
@ServiceActor
public struct Connection {
  public nonisolated let settings: BackendSettings
  let http: HTTPClient
  /// The values of a payment's sensitive fields. A server's words are not passed on if they repeat one.
  var sensitive: [Secret] = []

  private static let longestShortReply: Int = 128 << 10

  public init(settings: BackendSettings, http: HTTPClient) { (self.settings, self.http) = (settings, http) }

  func request(_ method: HTTPRequest.Method, to url: String, access: Secret? = nil) -> HTTPRequest {
    var request = HTTPRequest(
      method, url: url, headers: ["Accept": Secret(text: "application/json")],
      route: settings.route,
      timeLimit: settings.timeout)
    switch method {
    case .post, .put: request.headers["Content-Type"] = Secret(text: "application/json")
    case .get, .delete: break
    }
    switch settings.session {
    case .bearer: request.headers["Authorization"] = access.map(Secret.bearer)
    case .cookie: request.headers["Cookie"] = access.map { Secret(Bytes("accessToken=".utf8) + $0.bytes) }
    }
    return request
  }

  func request(
    _ method: HTTPRequest.Method, _ call: BackendSettings.Call, id: String = "", access: Secret? = nil
  ) throws(ThumblatchError) -> HTTPRequest {
    guard let url = settings.address(of: call, id: id) else {
      throw ThumblatchError(
        .notFound, "The backend has no address for \(call.rawValue). Set path.\(call.rawValue).")
    }
    return request(method, to: url, access: access)
  }

  /// Only a reply that is read with `Answer.reading` may be long.
  func send(_ request: HTTPRequest, hiding secrets: [Secret], mayBeLong: Bool = false)
    async throws(ThumblatchError) -> Answer
  {
    var response: HTTPResponse
    do { response = try await http.send(request) } catch { throw error.error }
    if response.body.count > Self.longestShortReply {
      if !(200..<300).contains(response.status) {
        // An error page. Its status says enough.
        response = HTTPResponse(
          status: response.status, headers: response.headers,
          body: Bytes(response.body.prefix(Self.longestShortReply)))
      } else if !mayBeLong {
        throw ThumblatchError(
          .tooLarge, "The server's reply is longer than the limit of \(Self.longestShortReply >> 10) KiB.")
      }
    }
    return await reading(size: response.body.count) { [response, sensitive] in
      Answer(response, hiding: secrets + sensitive)
    }
  }

  /// Makes a call of a dialect that wraps its replies. `secrets` are those in the body.
  func ask(
    _ method: HTTPRequest.Method, _ call: BackendSettings.Call, id: String = "", access: Secret?,
    hiding secrets: [Secret] = [], mayBeLong: Bool = false
  ) async throws -> Answer {
    try await ask(
      request(method, call, id: id, access: access), access: access, hiding: secrets, mayBeLong: mayBeLong)
  }

  /// For a request that already carries `access`.
  func ask(_ request: HTTPRequest, access: Secret?, hiding secrets: [Secret] = [], mayBeLong: Bool = false)
    async throws -> Answer
  {
    let answer: Answer = try await send(
      request, hiding: secrets + (access.map { [$0] } ?? []), mayBeLong: mayBeLong)
    if answer.status == 401, access != nil { throw AccessTokenRefused() }
    return answer
  }

  /// Sends a signature. Servers refuse a bad one with 401, as they do a stale token.
  func submit(
    _ body: some Encodable, to call: BackendSettings.Call, id: String = "", access: Secret,
    cookies: [Secret] = []
  ) async throws -> Answer {
    var request: HTTPRequest = try request(.post(.json(body)), call, id: id, access: access)
    for cookie in cookies { request.addCookie(cookie) }
    do {
      return try await ask(request, access: access)
    } catch is AccessTokenRefused {
      throw AccessTokenRefused(
        ifRepeated: ThumblatchError(
          .badSignature, "The server refused the signature, also with a new access token.",
          action: .callTechnician))
    }
  }
}

extension BackendSettings {
  public var route: HTTPRoute { HTTPRoute(caFile: caFile, pins: pins, proxy: proxy, noProxy: noProxy) }
}

extension Secret {
  /// The value of an `Authorization` header.
  static func bearer(_ token: Secret) -> Secret { Secret(Bytes("Bearer ".utf8) + token.bytes) }

  /// A request's body.
  static func json(_ body: some Encodable) throws -> Secret { Secret(try JSON.encode(body)) }
}
