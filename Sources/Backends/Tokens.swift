import ThumblatchModel

/// What a sign-in or a refresh yields.
public struct Tokens: Sendable {
  public let access: Secret
  public let refresh: Secret
  /// How long `access` lasts by the server's word, if it gave one. This device's wall clock has no part in it.
  public let lifetime: Duration?

  public init(access: Secret, refresh: Secret, lifetime: Duration?) {
    self.access = access
    self.refresh = refresh
    self.lifetime = lifetime
  }
}

/// A 401 in answer to an access token. Refresh it, and replay the call once.
public struct AccessTokenRefused: Error {
  public init() {}
}

extension Tokens {
  private struct Claims: Decodable {
    let exp: Double
    let iat: Double?
  }

  private static let longestLifetime: Double = 366 * 86_400

  /// From `expiresIn`, else from a JWT's claims, which are only a hint and need no checking.
  static func lifetime(of access: Secret, expiresIn: Double?, serverTime: Int64?) -> Duration? {
    guard let seconds = expiresIn ?? claimedLifetime(of: access, serverTime: serverTime), seconds >= 0 else {
      return nil
    }
    return .seconds(min(seconds, longestLifetime))
  }

  private static func claimedLifetime(of access: Secret, serverTime: Int64?) -> Double? {
    let parts: [Substring] = access.text.split(separator: ".", omittingEmptySubsequences: false)
    guard parts.count == 3, let payload = Bytes(base64: String(parts[1])),
      let claims = try? JSON.decode(Claims.self, from: payload),
      let start = claims.iat ?? serverTime.map(Double.init)
    else { return nil }
    return claims.exp - start
  }
}
