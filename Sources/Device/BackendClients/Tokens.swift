import HTTP
import Posix
import ThumblatchModel

/// What a sign-in or a refresh yields.
public struct Tokens: Sendable {
  public let access: Secret
  public let refresh: Secret
  /// How long `access` lasts by the server's word, if it gave one.
  public let lifetime: Duration?
  public let type: TokenType
  /// The JSON object of an OpenID login's ID token.
  public internal(set) var claims: String?

  public init(access: Secret, refresh: Secret, lifetime: Duration?, type: TokenType = .bearer) {
    (self.access, self.refresh, self.lifetime, self.type) = (access, refresh, lifetime, type)
  }

  /// Checks what a server issued. A refresh that brings no new refresh token keeps the `earlier` one.
  init(
    access: Secret?, refresh new: Secret?, earlier: Secret?, expiresIn: Double?, serverTime: Int64?,
    type: TokenType = .bearer
  ) throws {
    guard let refresh = new.flatMap({ $0.bytes.isEmpty ? nil : $0 }) ?? earlier else {
      throw ThumblatchError(.serverError, "The server's reply has no refresh token.")
    }
    // The access token goes into headers, ours and the apps'.
    guard let access, access.bytes.isVisibleASCII else {
      let error = ThumblatchError(.serverError, "The server's reply has no usable access token.")
      if earlier != nil, refresh != earlier { throw SpoiledRefresh(refresh: refresh, error: error) }
      throw error
    }
    self.init(
      access: access, refresh: refresh,
      lifetime: Self.lifetime(of: access, expiresIn: expiresIn, serverTime: serverTime), type: type)
  }
}

/// A refresh that gave no usable access token, but did replace the refresh token, which must be kept.
public struct SpoiledRefresh: Error {
  public let refresh: Secret
  public let error: ThumblatchError
}

/// A 401 in answer to an access token. Refresh it, and replay the call once.
public struct AccessTokenRefused: Error {
  /// What it means if a new token is refused too. Nil means that the login is no good.
  public let ifRepeated: ThumblatchError?

  public init(ifRepeated: ThumblatchError? = nil) { self.ifRepeated = ifRepeated }
}

extension Tokens {
  private struct Claims: Decodable {
    let exp: Double
    let iat: Double?
  }

  private static let longestLifetime: Double = 366 * 86_400
  private static let longestByOwnClock: Double = 3600
  private static let unstatedUse: Duration = .seconds(60)

  /// How long `access` may be handed out: less than its lifetime, so that whoever gets it has time to use it.
  public var freshFor: Duration { lifetime.map { max($0 - .seconds(30), $0 / 2) } ?? Self.unstatedUse }

  /// By the server's clock. Without that by ours, which may be unset or wrong, so only if the result is plausible.
  static func seconds(until end: Double, serverTime: Int64?) -> Double? {
    if let serverTime { return max(end - Double(serverTime), 0) }
    let left: Double = end - Double(WallClock.unixSeconds)
    return (0...longestByOwnClock).contains(left) ? left : nil
  }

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
      let claims = try? JSON.decode(Claims.self, from: payload)
    else { return nil }
    return claims.iat.map { claims.exp - $0 } ?? seconds(until: claims.exp, serverTime: serverTime)
  }
}
