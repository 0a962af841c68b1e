public struct GetJwks: Method {
  public typealias Reply = Jwks
  public static let summary: String =
    "Gives the public keys that check the tokens of Verify. It needs no session."

  public init() {}
}

/// A JSON Web Key Set (RFC 7517).
public struct Jwks: Codable, Sendable {
  public var keys: [Jwk]

  public init(keys: [Jwk]) { self.keys = keys }
}

public struct Jwk: Codable, Sendable {
  public var kid: String
  public var kty: String
  public var crv: String
  public var x: String
  public var y: String
  public var alg: String
  public var use: String
}
