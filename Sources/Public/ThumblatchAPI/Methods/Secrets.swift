import FoundationEssentials
import ThumblatchModel

public struct PutSecret: PolicyMethod {
  public typealias Reply = ItemInfo
  public static let summary: String =
    "Stores or replaces a secret. A replaced one keeps each rule that is not given."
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
  public var data: Data

  public init(
    name: String, owner: OwnerKind? = nil, proof: ProofKind? = nil, bind: Binding? = nil,
    reuse: String? = nil, quorum: Int? = nil, role: Role? = nil, rateLimit: String? = nil,
    expires: String? = nil, exportable: Bool? = nil, forUser: String? = nil, data: Data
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
    self.data = data
  }
}

public struct GetSecret: ItemMethod, PromptingMethod {
  public typealias Reply = Released
  public static let summary: String = "Releases a secret."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
  }
}

public struct ListSecrets: Method {
  public typealias Reply = SecretList
  public static let summary: String = "The caller's secrets, without their values."
  public var owner: OwnerKind?
  public var forUser: String?

  public init(owner: OwnerKind? = nil, forUser: String? = nil) {
    self.owner = owner
    self.forUser = forUser
  }
}

public struct SecretList: Codable, Sendable {
  public var secrets: [ItemInfo]

  public init(secrets: [ItemInfo]) {
    self.secrets = secrets
  }
}

public struct RenewSecret: ItemMethod {
  public typealias Reply = ItemInfo
  public static let summary: String = "Starts a secret's lifetime again, and keeps its value."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  /// By default, the one that it had.
  public var expires: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, expires: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.expires = expires
  }
}

public struct DeleteSecret: ItemMethod {
  public typealias Reply = Done
  public static let summary: String = "Deletes a secret."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
  }
}
