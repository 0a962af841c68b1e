import FoundationEssentials
import ThumblatchModel

public struct Sign: ItemMethod, PromptingMethod {
  public typealias Reply = Released
  public static let summary: String = "Signs the SHA-256 of the data with the newest version of a key."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  public var data: Data
  /// `der` by default.
  public var format: SignatureFormat?
  /// Shown in the prompt.
  public var reason: String?
  /// The data is a SHA-256 digest already, and is signed as it is.
  public var digest: Bool?

  public init(
    name: String, owner: OwnerKind? = nil, forUser: String? = nil, data: Data, format: SignatureFormat? = nil,
    reason: String? = nil, digest: Bool? = nil
  ) {
    self.digest = digest
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.data = data
    self.format = format
    self.reason = reason
  }
}

public enum SignatureFormat: String, Keyword {
  case der, raw
}

/// A method that needs only a public key: a stored one, or one that the caller supplies.
public protocol PublicKeyMethod: Method {
  var name: String? { get }
  var owner: OwnerKind? { get }
  var forUser: String? { get }
  var publicKey: Data? { get }
}

public struct VerifySignature: PublicKeyMethod {
  public typealias Reply = Verified
  public static let summary: String =
    "Checks a DER or raw signature; one that does not match is the error BadSignature."
  public var name: String?
  public var owner: OwnerKind?
  public var forUser: String?
  /// In any of the public key formats, in place of `name`.
  public var publicKey: Data?
  public var data: Data
  public var signature: Data

  public init(
    name: String? = nil, owner: OwnerKind? = nil, forUser: String? = nil, publicKey: Data? = nil, data: Data,
    signature: Data
  ) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.publicKey = publicKey
    self.data = data
    self.signature = signature
  }
}

public struct Verified: Codable, Sendable {
  public var valid: Bool
  /// Of the stored key that made it.
  public var version: Int?

  public init(valid: Bool, version: Int? = nil) {
    self.valid = valid
    self.version = version
  }
}

public struct Encrypt: PublicKeyMethod {
  public typealias Reply = Released
  public static let summary: String =
    "Encrypts with ECIES, as Apple's eciesEncryptionStandardX963SHA256AESGCM does."
  public var name: String?
  public var owner: OwnerKind?
  public var forUser: String?
  /// In any of the public key formats, in place of `name`.
  public var publicKey: Data?
  public var data: Data
  public var variableIv: Bool?

  public init(
    name: String? = nil, owner: OwnerKind? = nil, forUser: String? = nil, publicKey: Data? = nil, data: Data,
    variableIv: Bool? = nil
  ) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.publicKey = publicKey
    self.data = data
    self.variableIv = variableIv
  }
}

public struct Decrypt: ItemMethod, PromptingMethod {
  public typealias Reply = Released
  public static let summary: String =
    "Decrypts an ECIES message with whichever version of a key it was made for."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  public var data: Data
  public var variableIv: Bool?
  public var reason: String?

  public init(
    name: String, owner: OwnerKind? = nil, forUser: String? = nil, data: Data, variableIv: Bool? = nil,
    reason: String? = nil
  ) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.data = data
    self.variableIv = variableIv
    self.reason = reason
  }
}
