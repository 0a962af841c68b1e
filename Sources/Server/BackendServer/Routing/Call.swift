import HTTPServer
import ThumblatchModel

/// A request that has found its route.
struct Call {
  static let accessCookie: String = "accessToken"
  static let refreshCookie: String = "refreshToken"

  let request: Request
  /// The segment that `*` matched.
  let parameter: String
  let now: Moment = .now

  var bearerToken: Secret? {
    let words: [Substring] = request.headers["authorization"]?.split(separator: " ") ?? []
    guard words.count == 2, words[0].lowercased() == "bearer" else { return nil }
    return Secret(text: String(words[1]))
  }

  var accessToken: Secret? { bearerToken ?? request.cookie(Self.accessCookie).map(Secret.init(text:)) }

  func body<Body: Decodable>(_ type: Body.Type = Body.self) throws(Refusal) -> Body {
    try body { bytes throws(JSONError) in try JSON.decode(type, from: bytes) }
  }

  func body<Body>(readBy read: (Bytes) throws(JSONError) -> Body) throws(Refusal) -> Body {
    do {
      return try read(request.body)
    } catch {
      throw Refusal(.invalidRequest, "The body \(error).")
    }
  }

  /// For a call whose members are all optional, so that it may have no body.
  func optionalBody<Body: Decodable>(_ type: Body.Type = Body.self) throws(Refusal) -> Body? {
    request.body.isEmpty ? nil : try body(type)
  }
}
