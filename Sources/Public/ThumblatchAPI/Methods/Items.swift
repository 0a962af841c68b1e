import FoundationEssentials
import ThumblatchModel

/// A method that names one item.
public protocol ItemMethod: Method {
  var name: String { get }
  /// Without it, the operator's item of that name is meant if there is one, else the device's.
  var owner: OwnerKind? { get }
  /// The Unix user whose item is meant, by name or number. Only root may give another than itself.
  var forUser: String? { get }
}

/// A method that makes an item.
public protocol PolicyMethod: ItemMethod {
  var proof: ProofKind? { get }
  var bind: Binding? { get }
  var reuse: String? { get }
  var quorum: Int? { get }
  var role: Role? { get }
  var rateLimit: String? { get }
  var expires: String? { get }
  var exportable: Bool? { get }
}

public struct ItemInfo: Codable, Sendable {
  public var name: String
  public var owner: OwnerKind
  public var proof: ProofKind
  public var bind: Binding
  public var reuse: String
  public var quorum: Int?
  public var role: Role?
  public var rateLimit: String?
  public var exportable: Bool
  public var state: ItemState
  /// This and the other times are RFC 3339.
  public var created: String
  public var expires: String?
  /// This and the following are for keys only.
  public var use: KeyUse?
  public var version: Int?
  /// The private key was made in the TPM and cannot leave it.
  public var hardware: Bool?
  public var rotateEvery: String?
  public var nextRotation: String?
  /// Oldest first, until they are retired.
  public var versions: [KeyVersion]?
  /// Of the newest version, in DER, if one was stored.
  public var certificate: Data?

  public init(
    name: String, owner: OwnerKind, proof: ProofKind, bind: Binding, reuse: String, quorum: Int? = nil,
    role: Role? = nil, rateLimit: String? = nil, exportable: Bool, state: ItemState, created: String,
    expires: String? = nil, use: KeyUse? = nil, version: Int? = nil, hardware: Bool? = nil,
    rotateEvery: String? = nil, nextRotation: String? = nil, versions: [KeyVersion]? = nil
  ) {
    self.name = name
    self.owner = owner
    self.proof = proof
    self.bind = bind
    self.reuse = reuse
    self.quorum = quorum
    self.role = role
    self.rateLimit = rateLimit
    self.exportable = exportable
    self.state = state
    self.created = created
    self.expires = expires
    self.use = use
    self.version = version
    self.hardware = hardware
    self.rotateEvery = rotateEvery
    self.nextRotation = nextRotation
    self.versions = versions
  }
}

public struct KeyVersion: Codable, Sendable {
  public var version: Int
  public var created: String
  /// SubjectPublicKeyInfo PEM.
  public var publicKey: String

  public init(version: Int, created: String, publicKey: String) {
    self.version = version
    self.created = created
    self.publicKey = publicKey
  }
}

public enum ItemState: String, Keyword {
  case ready, expired
  case enrollmentChanged = "enrollment_changed"
}

/// Bytes that an item gave.
public struct Released: Codable, Sendable {
  public var data: Data
  /// Who gave the proof, if one was needed. Of several people, the last.
  public var `operator`: String?
  public var method: ProofMethod?
  /// Everyone who did, where the item has a quorum.
  public var operators: [String]?
  /// Of the key that was used.
  public var version: Int?

  public init(
    data: Data, operator: String? = nil, method: ProofMethod? = nil, operators: [String]? = nil,
    version: Int? = nil
  ) {
    self.data = data
    self.operator = `operator`
    self.method = method
    self.operators = operators
    self.version = version
  }
}
