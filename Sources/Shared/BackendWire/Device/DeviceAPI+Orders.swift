import Cryptography
import ThumblatchModel

extension DeviceAPI {
  public enum OrderType: String, Keyword {
    case lock
    case signOut = "sign_out"
    case revokeKey = "revoke_key"
    case revokeDevice = "revoke_device"
  }

  public struct Order: Codable, Equatable, Sendable {
    public enum Action: Equatable, Sendable {
      case lock
      case signOut(account: String)
      case revokeKey(PublicKey)
      case revokeDevice
    }

    public let id: String
    /// An `OrderType`, or one from a later version.
    public let type: String
    /// The account's name on the backend. Compare it with `isSameAccount`.
    public let account: String?
    public let publicKey: PublicKey?
    /// RFC 3339.
    public let issuedAt: String?

    public init(
      id: String, type: String, account: String? = nil, publicKey: PublicKey? = nil, issuedAt: String? = nil
    ) {
      self.id = id
      self.type = type
      self.account = account
      self.publicKey = publicKey
      self.issuedAt = issuedAt
    }

    /// Nil if this version cannot carry it out.
    public var action: Action? {
      switch OrderType(rawValue: type) {
      case .lock: .lock
      case .signOut: account.map { .signOut(account: $0) }
      case .revokeKey: publicKey.map(Action.revokeKey)
      case .revokeDevice: .revokeDevice
      case nil: nil
      }
    }
  }

  /// The answer to `GET orders`: those not yet acknowledged, oldest first.
  public struct OrderList: Codable, Equatable, Sendable {
    public let orders: [Order]
    /// There are more, which come once these are acknowledged.
    public let more: Bool?
    /// The roster's version, for a device that has joined.
    public let roster: Int64?

    public init(orders: [Order], more: Bool? = nil, roster: Int64? = nil) {
      self.roster = roster
      self.orders = orders
      self.more = more
    }

    /// What is left to do for a device that last carried out the order `id`.
    public func orders(after id: String?) -> [Order] {
      Array(orders.dropFirst(orders.firstIndex { $0.id == id }.map { $0 + 1 } ?? 0))
    }

    /// What to send once all are dealt with. Nil if there are none.
    public var acknowledgement: Acknowledgement? {
      orders.last.map {
        Acknowledgement(through: $0.id, unsupported: orders.filter { $0.action == nil }.map(\.id))
      }
    }
  }

  /// `POST orders/acknowledge`.
  public struct Acknowledgement: Codable, Equatable, Sendable {
    /// This order and every earlier one are dealt with.
    public let through: String
    /// Those among them that the device did not understand.
    public let unsupported: [String]?

    public init(through: String, unsupported: [String]? = nil) {
      self.through = through
      self.unsupported = unsupported
    }
  }

  /// The form in which the backend compares account names.
  public static func folded(account name: String) -> String { name.trimmed.lowercased() }

  public static func isSameAccount(_ left: String, _ right: String) -> Bool {
    folded(account: left) == folded(account: right)
  }
}
