import Configuration
import EventLoop
import HTTP
import ThumblatchModel

/// The way to one backend: its addresses, whom to trust, and how long to wait.
@ServiceActor
public struct Connection {
  public nonisolated let settings: BackendSettings
  let http: HTTPClient

  public init(settings: BackendSettings, http: HTTPClient) { (self.settings, self.http) = (settings, http) }

  func request(_ method: HTTPRequest.Method, to url: String, access: Secret? = nil) -> HTTPRequest {
    var request = HTTPRequest(
      method, url: url, headers: ["Accept": Secret(text: "application/json")],
      route: HTTPRoute(caFile: settings.caFile, pins: settings.pins, proxy: settings.proxy),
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

  func send(_ request: HTTPRequest) async throws(ThumblatchError) -> HTTPResponse {
    do { return try await http.send(request) } catch { throw error.error }
  }

  /// Makes a call of a dialect that wraps its replies. `secrets` are those in the body.
  func ask(
    _ method: HTTPRequest.Method, _ call: BackendSettings.Call, id: String = "", access: Secret?,
    hiding secrets: [Secret] = []
  ) async throws -> Answer {
    let response: HTTPResponse = try await send(request(method, call, id: id, access: access))
    if response.status == 401, access != nil { throw AccessTokenRefused() }
    return Answer(response, hiding: secrets + (access.map { [$0] } ?? []))
  }
}

extension Secret {
  /// The value of an `Authorization` header.
  static func bearer(_ token: Secret) -> Secret { Secret(Bytes("Bearer ".utf8) + token.bytes) }

  /// A request's body.
  static func json(_ body: some Encodable) throws -> Secret { Secret(try JSON.encode(body)) }
}
