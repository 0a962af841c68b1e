import BackendWire
import EventLoop
import HTTP
import ThumblatchModel

/// A cookie that a reply sets. It goes back to this backend alone, so its domain and path do not matter.
struct Cookie {
  let name: String
  let value: Secret
  let maxAge: Double?

  /// The last that is set under each name, unless that one has no value.
  static func all(in response: HTTPResponse) -> [String: Cookie] {
    response.cookies.reduce(into: [:]) { cookies, header in
      let name: String = header.prefix { $0 != "=" }.trimmed
      let parts: [String] = header.drop { $0 != "=" }.dropFirst()
        .split(separator: ";", omittingEmptySubsequences: false).map(\.trimmed)
      let maxAge: Double? = parts.dropFirst().first { $0.lowercased().hasPrefix("max-age=") }
        .flatMap { Double($0.dropFirst(8)) }
      let value: String = parts.first ?? ""
      cookies[name] =
        name.isVisibleASCII && !name.contains(";") && value.isVisibleASCII
        ? Cookie(name: name, value: Secret(text: value), maxAge: maxAge) : nil
    }
  }
}

extension HTTPRequest {
  /// `pair` is `NAME=VALUE`.
  mutating func addCookie(_ pair: Secret) {
    headers["Cookie"] = Secret((headers["Cookie"].map { $0.bytes + "; ".utf8 } ?? []) + pair.bytes)
  }
}

/// Many servers keep a ceremony's challenge in a session that a cookie names, or are found again by a load balancer's
/// cookie. So the cookies that come with a challenge go back with its signature, and with nothing else.
@ServiceActor
final class CeremonyCookies {
  /// A ceremony whose prompt is cancelled never takes its cookies, so the oldest give way.
  private static let mostCeremonies: Int = 16

  private var kept: [(challenge: Bytes, pairs: [Secret])] = []

  func keep(from response: HTTPResponse, for challenge: Bytes) {
    let pairs: [Secret] = Cookie.all(in: response).values
      .filter { !["accessToken", "refreshToken"].contains($0.name) }
      .map { Secret(Bytes("\($0.name)=".utf8) + $0.value.bytes) }
    guard !pairs.isEmpty else { return }
    kept = kept.suffix(Self.mostCeremonies - 1) + [(challenge, pairs)]
  }

  /// Lends the cookies of the challenge in `clientData`. They stay if `send` throws, since it may then be replayed.
  func use(for clientData: Bytes, in send: @ServiceActor ([Secret]) async throws -> Answer) async throws
    -> Answer
  {
    let challenge: Bytes? = kept.isEmpty ? nil : try ClientData(parsing: clientData).challenge
    let answer: Answer = try await send(kept.last { $0.challenge == challenge }?.pairs ?? [])
    kept.removeAll { $0.challenge == challenge }
    return answer
  }
}
