/// `POST /mobile/auth/login`. It names the account by one of `email` and `phoneNumber`.
public struct LoginRequest: Codable, Equatable, Sendable {
  public let email: String?
  public let phoneNumber: String?
  public let password: SecretText
  public let deviceId: String?

  public init(email: String? = nil, phoneNumber: String? = nil, password: SecretText, deviceId: String? = nil)
  {
    self.email = email
    self.phoneNumber = phoneNumber
    self.password = password
    self.deviceId = deviceId
  }
}

/// `POST /mobile/auth/refresh` and `POST /auth/logout`.
public struct RefreshRequest: Codable, Equatable, Sendable {
  public let refreshToken: SecretText

  public init(refreshToken: SecretText) {
    self.refreshToken = refreshToken
  }
}

/// The answer to a login or a refresh. A server that wants a second factor sends only `twoFactor`.
public struct TokenReply: Codable, Equatable, Sendable {
  public let accessToken: SecretText?
  public let refreshToken: SecretText?
  /// The access token's lifetime in seconds.
  public let expiresIn: Int?
  public let twoFactor: Bool?

  public init(
    accessToken: SecretText? = nil, refreshToken: SecretText? = nil, expiresIn: Int? = nil,
    twoFactor: Bool? = nil
  ) {
    self.accessToken = accessToken
    self.refreshToken = refreshToken
    self.expiresIn = expiresIn
    self.twoFactor = twoFactor
  }
}
