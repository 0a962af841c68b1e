/// The messages of the `challenge` dialect. Times are RFC 3339.
///
/// The password login sends a `LoginRequest`; both refreshes and the logout send a `RefreshRequest`.
public enum ChallengeAPI {
  /// The answer to a password login or a refresh. A server that wants a second factor sends no tokens.
  public struct Tokens: Codable, Equatable, Sendable {
    public let accessToken: SecretText
    public let refreshToken: SecretText
    public let accessTokenExpiresAt: String?
    public let refreshTokenExpiresAt: String?

    public init(
      accessToken: SecretText, refreshToken: SecretText, accessTokenExpiresAt: String? = nil,
      refreshTokenExpiresAt: String? = nil
    ) {
      self.accessToken = accessToken
      self.refreshToken = refreshToken
      self.accessTokenExpiresAt = accessTokenExpiresAt
      self.refreshTokenExpiresAt = refreshTokenExpiresAt
    }
  }

  /// `POST /devices/register/challenge`.
  public struct RegistrationStart: Codable, Equatable, Sendable {
    public static let es256: String = "ES256"

    public let deviceName: String
    public let deviceType: String
    /// A random name for one person's key on one device. It is not biometric data.
    public let deviceFingerprint: String
    /// SubjectPublicKeyInfo in PEM.
    public let publicKey: String
    public let keyAlgorithm: String

    public init(
      deviceName: String, deviceType: String, deviceFingerprint: String, publicKey: String,
      keyAlgorithm: String
    ) {
      self.deviceName = deviceName
      self.deviceType = deviceType
      self.deviceFingerprint = deviceFingerprint
      self.publicKey = publicKey
      self.keyAlgorithm = keyAlgorithm
    }
  }

  /// `POST /mobile/challenge`.
  public struct LoginStart: Codable, Equatable, Sendable {
    public let deviceFingerprint: String

    public init(deviceFingerprint: String) {
      self.deviceFingerprint = deviceFingerprint
    }
  }

  /// The answer to either start. Only a registration's has a `deviceId`.
  public struct Ceremony: Codable, Equatable, Sendable {
    public let challenge: String
    public let sessionId: String
    public let deviceId: String?
    public let expiresAt: String?

    public init(challenge: String, sessionId: String, deviceId: String? = nil, expiresAt: String? = nil) {
      self.challenge = challenge
      self.sessionId = sessionId
      self.deviceId = deviceId
      self.expiresAt = expiresAt
    }
  }

  /// `POST /devices/register/verify`, and with `rememberMe`, `POST /mobile/biometric`.
  public struct Finish: Codable, Equatable, Sendable {
    public let sessionId: String
    /// The DER signature in padded base64.
    public let signedChallenge: String
    public let rememberMe: Bool?

    public init(sessionId: String, signedChallenge: String, rememberMe: Bool? = nil) {
      self.sessionId = sessionId
      self.signedChallenge = signedChallenge
      self.rememberMe = rememberMe
    }
  }

  public struct Registered: Codable, Equatable, Sendable {
    public let success: Bool?
    public let deviceId: String?
    public let device: Device?

    public init(success: Bool? = nil, deviceId: String? = nil, device: Device? = nil) {
      self.success = success
      self.deviceId = deviceId
      self.device = device
    }
  }

  public struct SignedIn: Codable, Equatable, Sendable {
    public let success: Bool?
    public let tokens: Tokens

    public init(success: Bool? = nil, tokens: Tokens) {
      self.success = success
      self.tokens = tokens
    }
  }

  /// What the dialect calls a device is one person's key.
  public struct Device: Codable, Equatable, Sendable {
    public let id: String
    public let deviceName: String?
    public let isActive: Bool?
    public let deviceType: String?
    public let createdAt: String?
    public let lastUsedAt: String?

    public init(
      id: String, deviceName: String? = nil, isActive: Bool? = nil, deviceType: String? = nil,
      createdAt: String? = nil, lastUsedAt: String? = nil
    ) {
      self.id = id
      self.deviceName = deviceName
      self.isActive = isActive
      self.deviceType = deviceType
      self.createdAt = createdAt
      self.lastUsedAt = lastUsedAt
    }
  }

  /// The answer to `GET /devices`.
  public struct DeviceList: Codable, Equatable, Sendable {
    public let devices: [Device]

    public init(devices: [Device]) {
      self.devices = devices
    }
  }

  /// `PUT /devices/fcm-token`.
  public struct PushRegistration: Codable, Equatable, Sendable {
    public let deviceId: String
    /// The push address, which is a URL. Empty removes it.
    public let fcmToken: String

    public init(deviceId: String, fcmToken: String) {
      self.deviceId = deviceId
      self.fcmToken = fcmToken
    }
  }

  /// The answer to a call that has nothing else to say.
  public struct Done: Codable, Equatable, Sendable {
    public let success: Bool?

    public init(success: Bool? = nil) {
      self.success = success
    }
  }
}
