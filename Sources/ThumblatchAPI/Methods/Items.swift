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
}

public struct ItemInfo: Codable, Sendable {
  public var name: String
  public var owner: OwnerKind
  public var proof: ProofKind
  public var bind: Binding
  public var reuse: String
  public var state: ItemState
  /// RFC 3339.
  public var created: String
  /// This and the following are for keys only.
  public var use: KeyUse?
  public var version: Int?
  public var hardware: Bool?

  public init(
    name: String, owner: OwnerKind, proof: ProofKind, bind: Binding, reuse: String, state: ItemState,
    created: String, use: KeyUse? = nil, version: Int? = nil, hardware: Bool? = nil
  ) {
    self.name = name
    self.owner = owner
    self.proof = proof
    self.bind = bind
    self.reuse = reuse
    self.state = state
    self.created = created
    self.use = use
    self.version = version
    self.hardware = hardware
  }
}

public enum ItemState: String, Keyword {
  case ready
  case enrollmentChanged = "enrollment_changed"
}

/// Bytes that an item gave.
public struct Released: Codable, Sendable {
  public var data: Data
  /// Who gave the proof, if one was needed.
  public var `operator`: String?
  public var method: ProofMethod?

  public init(data: Data, operator: String? = nil, method: ProofMethod? = nil) {
    self.data = data
    self.operator = `operator`
    self.method = method
  }
}
