import Configuration
import EventLoop
import HTTP
import ThumblatchModel

/// The client of the `webauthn` dialect, with Bearer tokens. It keeps no state and never repeats a request.
///
/// Its calls throw `ThumblatchError`, and those that take an access token also `AccessTokenRefused`.
@ServiceActor
public final class WebAuthnBackend {
  public let settings: BackendSettings
  private let http: HTTPClient

  public init(settings: BackendSettings, http: HTTPClient) {
    self.settings = settings
    self.http = http
  }

  func get(_ path: String, access: Secret) async throws -> Answer {
    try await exchange(request(.get, to: path, access: access), access: access, hiding: [])
  }

  /// `secrets` are those in `body`.
  func post(
    _ call: BackendSettings.Call, _ body: some Encodable, access: Secret?, hiding secrets: [Secret] = []
  ) async throws -> Answer {
    try await exchange(request(call, posting: body, access: access), access: access, hiding: secrets)
  }

  func request(_ call: BackendSettings.Call, posting body: some Encodable, access: Secret?) throws
    -> HTTPRequest
  {
    var request = request(.post(Secret(try JSON.encode(body))), to: settings.path(of: call), access: access)
    request.headers["Content-Type"] = Secret(text: "application/json")
    return request
  }

  func send(_ request: HTTPRequest, hiding secrets: [Secret]) async throws(HTTPFailure) -> Answer {
    Answer(try await http.send(request), hiding: secrets)
  }

  private func request(_ method: HTTPRequest.Method, to path: String, access: Secret?) -> HTTPRequest {
    var headers: [String: Secret] = ["Accept": Secret(text: "application/json")]
    headers["Authorization"] = access.map { Secret(Bytes("Bearer ".utf8) + $0.bytes) }
    return HTTPRequest(
      method, url: settings.url + path, headers: headers,
      route: HTTPRoute(caFile: settings.caFile, pins: settings.pins, proxy: settings.proxy),
      timeLimit: settings.timeout)
  }

  private func exchange(_ request: HTTPRequest, access: Secret?, hiding secrets: [Secret]) async throws
    -> Answer
  {
    let answer: Answer
    do {
      answer = try await send(request, hiding: secrets + (access.map { [$0] } ?? []))
    } catch {
      throw error.error
    }
    if answer.status == 401, access != nil { throw AccessTokenRefused() }
    return answer
  }
}
