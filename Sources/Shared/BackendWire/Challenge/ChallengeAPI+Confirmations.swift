import ThumblatchModel

extension ChallengeAPI {
  public enum ConfirmationState: String, Keyword {
    case pending, approved, rejected, expired
  }

  /// `POST /confirmation/initiate`.
  public struct ConfirmationStart: Encodable, Equatable, Sendable {
    public static let typeCharacters: Int = 100

    public let actionType: String
    public let actionPayload: [String: JSONValue]

    public init(actionType: String, actionPayload: [String: JSONValue]) {
      self.actionType = actionType
      self.actionPayload = actionPayload
    }

    public init(body: Bytes) throws(JSONError) {
      let members: [String: JSONValue] = try JSONValue.members(of: JSONText(body))
      self.init(
        actionType: try members.string("actionType"), actionPayload: try members.object("actionPayload"))
    }
  }

  /// The answer to `POST /confirmation/initiate` and `GET /confirmation/{id}/status`.
  ///
  /// Where the challenge is bound, show only the `ActionBinding` that `CheckedChallenge` returns.
  public struct Confirmation: Encodable, Equatable, Sendable {
    public let confirmationId: String
    public let actionType: String?
    /// An object, or from some servers a string that holds one.
    public let actionPayload: JSONValue?
    public let createdAt: String?
    public let expiresAt: String?
    /// A `ConfirmationState`, or another server's own word.
    public let status: String?
    public let challenge: String?
    public let binding: String?

    public init(
      confirmationId: String, actionType: String? = nil, actionPayload: JSONValue? = nil,
      createdAt: String? = nil, expiresAt: String? = nil, status: String? = nil, challenge: String? = nil,
      binding: String? = nil
    ) {
      self.confirmationId = confirmationId
      self.actionType = actionType
      self.actionPayload = actionPayload
      self.createdAt = createdAt
      self.expiresAt = expiresAt
      self.status = status
      self.challenge = challenge
      self.binding = binding
    }
  }

  /// The answer to `GET /confirmation/pending`, oldest first.
  public struct ConfirmationList: Encodable, Equatable, Sendable {
    public let confirmations: [Confirmation]

    public init(confirmations: [Confirmation]) {
      self.confirmations = confirmations
    }
  }

  /// `POST /confirmation/{id}/verify`.
  public struct Approval: Codable, Equatable, Sendable {
    public let deviceId: String
    /// The DER signature in padded base64.
    public let signedChallenge: String

    public init(deviceId: String, signedChallenge: String) {
      self.deviceId = deviceId
      self.signedChallenge = signedChallenge
    }
  }

  /// `POST /confirmation/{id}/reject`.
  public struct Rejection: Codable, Equatable, Sendable {
    public let reason: String?

    public init(reason: String? = nil) {
      self.reason = reason
    }
  }

  /// The answer to either.
  public struct Decision: Codable, Equatable, Sendable {
    public let success: Bool?
    public let confirmationId: String?
    public let status: String?

    public init(success: Bool? = nil, confirmationId: String? = nil, status: String? = nil) {
      self.success = success
      self.confirmationId = confirmationId
      self.status = status
    }
  }
}
