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
  public var forUser: String?
  /// `sign` by default.
  public var use: KeyUse?

  public init(
    name: String, owner: OwnerKind? = nil, proof: ProofKind? = nil, bind: Binding? = nil,
    reuse: String? = nil, forUser: String? = nil, use: KeyUse? = nil
  ) {
    self.name = name
    self.owner = owner
    self.proof = proof
    self.bind = bind
    self.reuse = reuse
    self.forUser = forUser
    self.use = use
  }
}

public struct GetPublicKey: ItemMethod {
  public typealias Reply = Released
  public static let summary: String = "A key's public half, as SubjectPublicKeyInfo PEM."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
  }
}

public struct Sign: ItemMethod, PromptingMethod {
  public typealias Reply = Released
  public static let summary: String = "Signs the SHA-256 of the data. The signature is DER."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  public var data: Data
  /// Shown in the prompt.
  public var reason: String?

  public init(
    name: String, owner: OwnerKind? = nil, forUser: String? = nil, data: Data, reason: String? = nil
  ) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.data = data
    self.reason = reason
  }
}

public struct VerifySignature: ItemMethod {
  public typealias Reply = Verified
  public static let summary: String = "Checks a signature; one that does not match is the error BadSignature."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  public var data: Data
  public var signature: Data

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, data: Data, signature: Data) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.data = data
    self.signature = signature
  }
}

public struct Verified: Codable, Sendable {
  public var valid: Bool

  public init(valid: Bool) {
    self.valid = valid
  }
}

public struct GetKeyInfo: ItemMethod {
  public typealias Reply = ItemInfo
  public static let summary: String = "A key's policy and state."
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

public struct DeleteKey: ItemMethod {
  public typealias Reply = Done
  public static let summary: String = "Deletes a key."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
  }
}
