/// The answer to `GET /biometric/register/options`.
public struct RegistrationOptions: Codable, Equatable, Sendable {
  public struct Party: Codable, Equatable, Sendable {
    public let id: String?
    public let name: String?

    public init(id: String? = nil, name: String? = nil) {
      self.id = id
      self.name = name
    }
  }

  public struct User: Codable, Equatable, Sendable {
    /// The user handle, which not every server writes in base64.
    public let id: String
    public let name: String?
    public let displayName: String?

    public init(id: String, name: String? = nil, displayName: String? = nil) {
      self.id = id
      self.name = name
      self.displayName = displayName
    }
  }

  public struct Algorithm: Codable, Equatable, Sendable {
    public let type: String
    public let alg: Int64

    public init(type: String = "public-key", alg: Int64) {
      self.type = type
      self.alg = alg
    }
  }

  public struct Selection: Codable, Equatable, Sendable {
    public let userVerification: String?

    public init(userVerification: String? = nil) {
      self.userVerification = userVerification
    }
  }

  public let challenge: Base64URL
  public let rp: Party
  public let user: User?
  public let pubKeyCredParams: [Algorithm]
  /// In milliseconds.
  public let timeout: Int?
  public let attestation: String?
  public let authenticatorSelection: Selection?

  public init(
    challenge: Base64URL, rp: Party, user: User? = nil, pubKeyCredParams: [Algorithm], timeout: Int? = nil,
    attestation: String? = nil, authenticatorSelection: Selection? = nil
  ) {
    self.challenge = challenge
    self.rp = rp
    self.user = user
    self.pubKeyCredParams = pubKeyCredParams
    self.timeout = timeout
    self.attestation = attestation
    self.authenticatorSelection = authenticatorSelection
  }
}

/// An empty object, which WebAuthn requires of a client that ran no extension. What a client sends here is not read.
struct NoExtensionResults: Codable, Equatable, Sendable {
  init() {}
  init(from decoder: any Decoder) {}
  func encode(to encoder: any Encoder) throws { try [String: String]().encode(to: encoder) }
}

/// `POST /biometric/register/verify`.
public struct RegistrationRequest: Codable, Equatable, Sendable {
  public struct Response: Codable, Equatable, Sendable {
    public let clientDataJSON: Base64URL
    public let attestationObject: Base64URL
    public let transports: [String]?

    public init(clientDataJSON: Base64URL, attestationObject: Base64URL, transports: [String]? = ["internal"])
    {
      self.clientDataJSON = clientDataJSON
      self.attestationObject = attestationObject
      self.transports = transports
    }
  }

  public let id: Base64URL
  public let rawId: Base64URL
  public let type: String
  public let response: Response
  public let deviceName: String?
  public let platform: String?
  public let authenticatorAttachment: String?
  private var clientExtensionResults: NoExtensionResults? = NoExtensionResults()

  public init(
    id: Base64URL, rawId: Base64URL, type: String = "public-key", response: Response,
    deviceName: String? = nil, platform: String? = "unknown", authenticatorAttachment: String? = "platform"
  ) {
    self.id = id
    self.rawId = rawId
    self.type = type
    self.response = response
    self.deviceName = deviceName
    self.platform = platform
    self.authenticatorAttachment = authenticatorAttachment
  }
}

public struct RegistrationReply: Codable, Equatable, Sendable {
  public let enrollmentId: String?
  public let credentialId: String?

  public init(enrollmentId: String? = nil, credentialId: String? = nil) {
    self.enrollmentId = enrollmentId
    self.credentialId = credentialId
  }
}

/// The answer to `GET /biometric/enrollments`.
public struct EnrollmentList: Codable, Equatable, Sendable {
  public struct Entry: Codable, Equatable, Sendable {
    public let id: String
    public let deviceName: String?
    public let platform: String?
    public let isActive: Bool?
    public let enrolledAt: String?

    public init(
      id: String, deviceName: String? = nil, platform: String? = nil, isActive: Bool? = nil,
      enrolledAt: String? = nil
    ) {
      self.id = id
      self.deviceName = deviceName
      self.platform = platform
      self.isActive = isActive
      self.enrolledAt = enrolledAt
    }

    private enum CodingKeys: String, CodingKey {
      case id, platform
      case deviceName = "device_name"
      case isActive = "is_active"
      case enrolledAt = "enrolled_at"
    }
  }

  public let enrollments: [Entry]

  public init(enrollments: [Entry]) {
    self.enrollments = enrollments
  }
}
