import Cryptography
import ThumblatchModel

/// The key with which a device signs its approvals of actions, and nothing else.
public struct TokenKey: Encodable, Sendable {
  public let device: String
  public let publicKey: PublicKey

  public init(device: String, publicKey: PublicKey) { (self.device, self.publicKey) = (device, publicKey) }

  /// The device's id, a full stop, and the key's thumbprint (RFC 7638). So a set of many devices' keys says whose each is.
  public var id: String { "\(device).\(sha256(Bytes(publicKey.jwk.utf8)).base64URL)" }

  /// As a JSON Web Key.
  public func encode(to encoder: any Encoder) throws {
    try [
      "kid": id, "kty": "EC", "crv": "P-256", "x": publicKey.x.base64URL, "y": publicKey.y.base64URL,
      "alg": "ES256", "use": "sig",
    ].encode(to: encoder)
  }
}

/// A person's approval of an action, as a JSON Web Token that the device has signed with ES256.
public struct ApprovalToken: Sendable {
  public struct Claims: Codable, Sendable {
    public static let version: Int = 1

    public var v: Int = Claims.version
    public let iss: String
    public let jti: String
    public let iat: Int64
    public let exp: Int64
    public let clockTrusted: Bool
    /// In decimal. It is text because it outgrows a double.
    public let counter: String
    public let action: String
    public var amount: String?
    public var currency: String?
    public var fields: [String: String] = [:]
    public var aud: String?
    public var nonce: String?
    public let `operator`: String
    public let approver: String
    public let role: Role
    public let method: ProofMethod
    public let enrollmentSet: String

    private enum CodingKeys: String, CodingKey {
      case v, iss, jti, iat, exp, counter, action, amount, currency, fields, aud, nonce, `operator`, approver,
        role, method
      case clockTrusted = "clock_trusted"
      case enrollmentSet = "enrollment_set"
    }

    public init(
      iss: String, jti: String, iat: Int64, exp: Int64, clockTrusted: Bool, counter: Int64, action: String,
      operator: String, approver: String, role: Role, method: ProofMethod, enrollmentSet: String
    ) {
      (self.iss, self.jti, self.iat, self.exp, self.clockTrusted) = (iss, jti, iat, exp, clockTrusted)
      (self.counter, self.action, self.operator) = (String(counter), action, `operator`)
      (self.approver, self.role, self.method, self.enrollmentSet) = (approver, role, method, enrollmentSet)
    }
  }

  /// The compact serialization of RFC 7515.
  public let text: String
  public let claims: Claims

  /// `sign` gives `r ‖ s` for a SHA-256 digest.
  public init(_ claims: Claims, signedBy key: TokenKey, with sign: (Bytes) throws -> Bytes) throws {
    let signed: String = "\(try Self.header(of: key)).\(try JSON.encode(claims).base64URL)"
    text = "\(signed).\(try sign(sha256(Bytes(signed.utf8))).base64URL)"
    self.claims = claims
  }

  /// Throws unless `key` signed it in its own device's name. It does not look at the times.
  public init(verifying text: String, by key: TokenKey) throws {
    let parts: [Substring] = text.split(separator: ".", omittingEmptySubsequences: false)
    guard parts.count == 3, try parts[0] == Self.header(of: key),
      let signature = Bytes(base64: String(parts[2])).flatMap(Signature.init(raw:)),
      signature.raw.base64URL == parts[2],
      key.publicKey.verifies(signature.der, of: Bytes("\(parts[0]).\(parts[1])".utf8))
    else { throw ThumblatchError(.badSignature, "The token is not one that this key has signed.") }
    try self.init(stored: text)
    guard claims.iss == key.device else {
      throw ThumblatchError(.badSignature, "The token names another device as its issuer.")
    }
  }

  /// For a token that was verified before it was stored.
  public init(stored text: String) throws {
    let payload: Bytes? = text.split(separator: ".").dropFirst().first.flatMap { Bytes(base64: String($0)) }
    do {
      claims = try JSON.decode(from: payload ?? [])
    } catch {
      throw ThumblatchError(.invalidRequest, "The token's payload \(error).")
    }
    guard claims.v == Claims.version else {
      throw ThumblatchError(
        .invalidRequest, "The token has version \(claims.v), and this program reads \(Claims.version).")
    }
    self.text = text
  }

  /// Names what was signed. It leaves out the signature, of which anyone can make a second valid form.
  public var hash: String {
    sha256(Bytes(text.split(separator: ".").dropLast().joined(separator: ".").utf8)).hex
  }

  private static func header(of key: TokenKey) throws -> String {
    try JSON.encode(["alg": "ES256", "kid": key.id, "typ": "JWT"]).base64URL
  }
}
