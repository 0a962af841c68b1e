import FoundationEssentials
import ThumblatchModel

public struct CreateKey: PolicyMethod {
  public typealias Reply = ItemInfo
  public static let summary: String = "Makes a P-256 key."
  public var name: String
  public var owner: OwnerKind?
  public var proof: ProofKind?
  public var bind: Binding?
  /// `0`, a time such as `5m`, or `session`.
  public var reuse: String?
  /// How many distinct holders of `role` must each give the proof.
  public var quorum: Int?
  public var role: Role?
  /// Uses in a time, such as `10/1m`.
  public var rateLimit: String?
  /// A time from now, such as `90d`, or a date or RFC 3339 time.
  public var expires: String?
  /// It may be backed up. Such a key is a software key.
  public var exportable: Bool?
  public var forUser: String?
  /// `sign` by default.
  public var use: KeyUse?
  /// A time such as `30d`.
  public var rotateEvery: String?

  public init(
    name: String, owner: OwnerKind? = nil, proof: ProofKind? = nil, bind: Binding? = nil,
    reuse: String? = nil, quorum: Int? = nil, role: Role? = nil, rateLimit: String? = nil,
    expires: String? = nil, exportable: Bool? = nil, forUser: String? = nil, use: KeyUse? = nil,
    rotateEvery: String? = nil
  ) {
    self.name = name
    self.owner = owner
    self.proof = proof
    self.bind = bind
    self.reuse = reuse
    self.quorum = quorum
    self.role = role
    self.rateLimit = rateLimit
    self.expires = expires
    self.exportable = exportable
    self.forUser = forUser
    self.use = use
    self.rotateEvery = rotateEvery
  }
}

public struct GetPublicKey: ItemMethod {
  public typealias Reply = Released
  public static let summary: String = "A key's public half."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  /// `pem` by default.
  public var format: PublicKeyFormat?
  /// The newest by default.
  public var version: Int?

  public init(
    name: String, owner: OwnerKind? = nil, forUser: String? = nil, format: PublicKeyFormat? = nil,
    version: Int? = nil
  ) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.format = format
    self.version = version
  }
}

public enum PublicKeyFormat: String, Keyword {
  case pem, der, x963, jwk, cose, ssh
}

public struct GetKeyInfo: ItemMethod {
  public typealias Reply = ItemInfo
  public static let summary: String = "A key's policy, state and versions."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
  }
}

public struct ListKeys: Method {
  public typealias Reply = KeyList
  public static let summary: String = "The caller's keys."
  public var owner: OwnerKind?
  public var forUser: String?

  public init(owner: OwnerKind? = nil, forUser: String? = nil) {
    self.owner = owner
    self.forUser = forUser
  }
}

public struct KeyList: Codable, Sendable {
  public var keys: [ItemInfo]

  public init(keys: [ItemInfo]) {
    self.keys = keys
  }
}

public struct RotateKey: ItemMethod {
  public typealias Reply = ItemInfo
  public static let summary: String = "Adds a new version of a key. The older ones still verify and decrypt."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  /// By default, a key that expires gets the same time again.
  public var expires: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, expires: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.expires = expires
  }
}

public struct RetireKey: ItemMethod {
  public typealias Reply = ItemInfo
  public static let summary: String = "Destroys one older version of a key, or all of them."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  public var version: Int?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, version: Int? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.version = version
  }
}

public struct SetCertificate: ItemMethod {
  public typealias Reply = ItemInfo
  public static let summary: String = "Keeps an X.509 certificate with a key, until the key is rotated."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  /// PEM or DER. Of a chain, only the key's own certificate is kept.
  public var certificate: Data

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, certificate: Data) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.certificate = certificate
  }
}

public struct DeleteKey: ItemMethod {
  public typealias Reply = Done
  public static let summary: String = "Deletes a key with all its versions."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
  }
}
