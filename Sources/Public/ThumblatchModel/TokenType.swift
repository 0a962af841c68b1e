/// How an access token is presented.
public enum TokenType: String, Sendable {
  case bearer = "Bearer"
  case dpop = "DPoP"
  /// As the cookie `accessToken`.
  case cookie = "Cookie"
}
