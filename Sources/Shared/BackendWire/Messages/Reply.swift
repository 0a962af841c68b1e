/// The wrapper around every reply of the `webauthn` dialect.
public struct Reply<Body> {
  public let success: Bool?
  public let message: String?
  public let statusCode: Int?
  /// A stable name for a failure. Only `thumblatch-backend` is known to send it.
  public let code: String?
  public let data: Body?

  public init(statusCode: Int, message: String, code: String? = nil, data: Body? = nil) {
    self.success = statusCode < 400
    self.message = message
    self.statusCode = statusCode
    self.code = code
    self.data = data
  }
}

extension Reply: Encodable where Body: Encodable {}
extension Reply: Decodable where Body: Decodable {}
extension Reply: Sendable where Body: Sendable {}

/// An object with no members of interest.
public struct NoMembers: Codable, Sendable {
  public init() {}
}
