import Cryptography

/// The answer to `GET /biometric/auth/options`.
public struct AssertionOptions: Codable, Equatable, Sendable {
  public struct Credential: Codable, Equatable, Sendable {
    public let id: Base64URL
    public let type: String?
    public let transports: [String]?

    public init(id: Base64URL, type: String? = "public-key", transports: [String]? = nil) {
      self.id = id
      self.type = type
      self.transports = transports
    }
  }

  public let challenge: Base64URL
  public let rpId: String?
  public let allowCredentials: [Credential]?
  public let userVerification: String?
  /// In milliseconds.
  public let timeout: Int?
  /// Only `thumblatch-backend` gives one. It says that the server opens an envelope's sealed fields.
  public let thumblatchReceiptKey: PublicKey?

  public init(
    challenge: Base64URL, rpId: String? = nil, allowCredentials: [Credential]? = nil,
    userVerification: String? = nil, timeout: Int? = nil, receiptKey: PublicKey? = nil
  ) {
    self.challenge = challenge
    self.rpId = rpId
    self.allowCredentials = allowCredentials
    self.userVerification = userVerification
    self.timeout = timeout
    thumblatchReceiptKey = receiptKey
  }
}

/// `POST /biometric/auth/verify`.
public struct AssertionRequest: Codable, Equatable, Sendable {
  public struct Response: Codable, Equatable, Sendable {
    public let clientDataJSON: Base64URL
    public let authenticatorData: Base64URL
    public let signature: Base64URL
    public let userHandle: Base64URL?

    public init(
      clientDataJSON: Base64URL, authenticatorData: Base64URL, signature: Base64URL,
      userHandle: Base64URL? = nil
    ) {
      self.clientDataJSON = clientDataJSON
      self.authenticatorData = authenticatorData
      self.signature = signature
      self.userHandle = userHandle
    }
  }

  public let id: Base64URL
  public let rawId: Base64URL
  public let type: String
  public let response: Response
  public let intent: String?
  private var clientExtensionResults: NoExtensionResults? = NoExtensionResults()

  public init(
    id: Base64URL, rawId: Base64URL, type: String = "public-key", response: Response,
    intent: String? = "transaction"
  ) {
    self.id = id
    self.rawId = rawId
    self.type = type
    self.response = response
    self.intent = intent
  }
}

public struct AssertionReply: Codable, Equatable, Sendable {
  public let verificationToken: SecretText
  public let verified: Bool?

  public init(verificationToken: SecretText, verified: Bool? = nil) {
    self.verificationToken = verificationToken
    self.verified = verified
  }
}
