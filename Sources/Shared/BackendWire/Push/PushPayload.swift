import ThumblatchModel

/// The body of a push. Whoever knows the address can send one, so it is only a hint.
public struct PushPayload: Codable, Equatable, Sendable {
  public enum Kind: String, Sendable {
    case confirmationRequest = "confirmation_request"
    case securityAlert = "security_alert"
    /// The device should fetch its orders.
    case orders
  }

  /// What ntfy carries as a message; it turns anything longer into an attachment.
  public static let longestBytes: Int = 4095

  /// A `Kind`, or one from a later version.
  public let type: String
  public let confirmationId: String?
  /// Some servers send a confirmation's challenge only here.
  public let challenge: String?
  public let alertType: String?
  public let deviceId: String?
  public let message: String?

  public init(
    _ kind: Kind, confirmationId: String? = nil, alertType: String? = nil, deviceId: String? = nil,
    message: String? = nil
  ) {
    type = kind.rawValue
    self.confirmationId = confirmationId
    challenge = nil
    self.alertType = alertType
    self.deviceId = deviceId
    self.message = message
  }

  public var kind: Kind? { Kind(rawValue: type) }
}
