import BackendWire
import ThumblatchModel

/// What the administrator can do with devices and keys. A change and its orders to devices are one commit.
public struct DeviceAdministration: Sendable {
  public enum Revocation: Sendable {
    /// The order is nil for a key whose device is not known.
    case done(OrderRecord?)
    /// The database lacks the id, as it may after a restore. The revocation takes effect if the id comes back.
    case inAdvance
  }

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// Each with its site, the number of its orders that wait, and its clones that were heard from lately.
  public func devices() throws -> [(
    DeviceRecord, site: SiteRecord?, pendingOrders: Int, clones: [DeviceBranch]
  )] {
    try database.snapshot { store in
      try store.devices.all().map { device in
        let clones: [DeviceBranch] = try store.branches.all(of: device.id).filter {
          $0.isClone && .now < $0.seen + DeviceBranch.cloneMemory
        }
        return (
          device, try store.sites.of(device: device.id),
          try store.orders.pending(of: device, limit: .max).count, clones
        )
      }
    }
  }

  public func orders(of id: String?) throws -> [OrderRecord] {
    try database.snapshot { store in try store.orders.all(of: id.map { try store.devices.require(id: $0) }) }
  }

  public func keys(of name: String?) throws -> [KeyRecord] {
    try database.snapshot { store in
      try store.keys.all(of: name.map { try store.accounts.require(named: $0) })
    }
  }

  public func lock(device id: String) throws -> OrderRecord {
    try database.pushing { try $0.order(.lock, to: $0.devices.requireUnrevoked(id: id), at: .now) }
  }

  public func revoke(device id: String) throws -> Revocation {
    try database.pushing { store in
      if try store.devices.find(id: id.trimmed) == nil, Self.isWholeID(id.trimmed) {
        try store.restores.revokeInAdvance(.device, id.trimmed, at: .now)
        return .inAdvance
      }
      return .done(try store.revoke(store.devices.requireUnrevoked(id: id), at: .now))
    }
  }

  public func revoke(key id: String) throws -> Revocation {
    try database.pushing { store in
      guard let key = try store.keys.find(id: id.trimmed) else {
        if Self.isWholeID(id.trimmed) {
          try store.restores.revokeInAdvance(.key, id.trimmed, at: .now)
          return .inAdvance
        }
        throw ThumblatchError(.notFound, "There is no key \(id.quoted). \"key list\" shows them all.")
      }
      if let revoked = key.revoked {
        throw ThumblatchError(.alreadyExists, "The key \(id.quoted) was revoked at \(revoked.timestamp).")
      }
      return .done(try store.revoke(key, at: .now))
    }
  }

  /// Whether it has the form in which agents and this backend make their ids.
  private static func isWholeID(_ id: String) -> Bool { id.count == 32 && Bytes(hex: id)?.hex == id }

  /// Ends the account's logins on one device, or on all if `id` is nil.
  public func signOut(_ name: String, on id: String?) throws -> (logins: Int, orders: [OrderRecord]) {
    try database.pushing { store in
      let now: Moment = .now
      let account: Account = try store.accounts.require(named: name)
      let only: DeviceRecord? = try id.map { try store.devices.requireUnrevoked(id: $0) }
      let orders: [OrderRecord] = try (only.map { [$0] } ?? store.devices.all(of: account, at: now)).map {
        try store.order(.signOut, account: account.name, to: $0, at: now)
      }
      return (try store.logins.removeSessions(of: account, on: only?.id, at: now), orders)
    }
  }
}
