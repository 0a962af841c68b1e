import FoundationEssentials
import ThumblatchModel

public struct ExportKey: ItemMethod, PromptingMethod {
  public typealias Reply = Released
  public static let summary: String = "An exportable key's backup, encrypted to a recovery key."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  /// A public key. Where the configuration names one, only that is allowed.
  public var recoveryKey: Data?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, recoveryKey: Data? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.recoveryKey = recoveryKey
  }
}

public struct ExportSecret: ItemMethod, PromptingMethod {
  public typealias Reply = Released
  public static let summary: String = "An exportable secret's backup, encrypted to a recovery key."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  /// A public key. Where the configuration names one, only that is allowed.
  public var recoveryKey: Data?

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, recoveryKey: Data? = nil) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.recoveryKey = recoveryKey
  }
}

public struct ImportBackup: PromptingMethod {
  public typealias Reply = ItemInfo
  public static let summary: String =
    "Restores a key or a secret, with its policy, for the session's operator or the device."
  /// The backup.
  public var data: Data
  /// The name in the backup by default.
  public var name: String?
  /// The recovery key, as unencrypted PEM or DER.
  public var privateKey: Data?
  /// Or the name of a stored key that is the recovery key.
  public var withKey: String?
  public var forUser: String?

  public init(
    data: Data, name: String? = nil, privateKey: Data? = nil, withKey: String? = nil, forUser: String? = nil
  ) {
    self.data = data
    self.name = name
    self.privateKey = privateKey
    self.withKey = withKey
    self.forUser = forUser
  }
}
