import BackendWire
import Posix
import ThumblatchModel

/// The reply to a sign-in or a refresh in any dialect, read so that an odd member cannot cost a rotated token.
struct IssuedTokens: Decodable {
  let idToken: Lenient<SecretText>?
  let tokenType: Lenient<String>?
  private let accessToken: Lenient<SecretText>?
  private let refreshToken: Lenient<SecretText>?
  private let expiresIn: StringOrNumber?
  private let accessTokenExpiresAt: Lenient<String>?
  private let twoFactor: Lenient<Bool>?
  private let registerOtp: Lenient<Bool>?

  var access: Secret? { accessToken?.value?.secret }
  var refresh: Secret? { refreshToken?.value.flatMap { $0.secret.bytes.isEmpty ? nil : $0.secret } }
  var wantsSecondFactor: Bool { twoFactor?.value == true || (registerOtp != nil && accessToken == nil) }

  func tokens(keeping earlier: Secret?, serverTime: Int64?, type: TokenType = .bearer) throws -> Tokens {
    let end: Int64? = accessTokenExpiresAt?.value.flatMap(WallClock.unixSeconds(parsing:))
    return try Tokens(
      access: access, refresh: refresh, earlier: earlier,
      expiresIn: expiresIn?.text.flatMap(Double.init)
        ?? end.flatMap { Tokens.seconds(until: Double($0), serverTime: serverTime) },
      serverTime: serverTime, type: type)
  }
}
