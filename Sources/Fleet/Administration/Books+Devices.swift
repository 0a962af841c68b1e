import BackendWire
import ThumblatchModel

/// What the administrator can do with devices and keys. Each change takes effect here with its orders.
extension Books {
  /// Each with the number of its orders that wait.
  public func devices() throws -> [(DeviceRecord, pendingOrders: Int)] {
    try snapshot { store in
      try store.devices().map { ($0, try store.pendingOrders(of: $0, limit: .max).count) }
    }
  }

  public func orders(of id: String?) throws -> [OrderRecord] {
    try snapshot { store in try store.orders(of: id.map { try Self.device($0, in: store) }) }
  }

  public func keys(of name: String?) throws -> [KeyRecord] {
    try snapshot { store in try store.keys(of: name.map { try Self.account(named: $0, in: store) }) }
  }

  public func lock(device id: String) throws -> OrderRecord {
    try pushing { try $0.order(.lock, to: Self.workingDevice(id, in: $0), at: .now) }
  }

  public func revoke(device id: String) throws -> OrderRecord {
    try pushing { store in
      let now: Moment = .now
      var device: DeviceRecord = try Self.workingDevice(id, in: store)
      device.revoked = now
      _ = try store.save(device)
      try store.revokeAll(on: device, at: now)
      return try store.order(.revokeDevice, to: device, at: now)
    }
  }

  /// Nil if the key's device is not known, and so gets no order.
  public func revoke(key id: String) throws -> OrderRecord? {
    try pushing { store in
      guard let key = try store.key(id: id.trimmed) else {
        throw ThumblatchError(.notFound, "There is no key \(id.quoted). \"key list\" shows them all.")
      }
      if let revoked = key.revoked {
        throw ThumblatchError(.alreadyExists, "The key \(id.quoted) was revoked at \(revoked.timestamp).")
      }
      return try store.revoke(key, at: .now)
    }
  }

  /// On one device, or everywhere.
  public func signOut(_ name: String, on id: String?) throws -> (logins: Int, orders: [OrderRecord]) {
    try pushing { store in
      let now: Moment = .now
      let account: Account = try Self.account(named: name, in: store)
      let only: DeviceRecord? = try id.map { try Self.workingDevice($0, in: store) }
      let orders: [OrderRecord] = try (only.map { [$0] } ?? store.devices(of: account, at: now)).map {
        try store.order(.signOut, account: account.name, to: $0, at: now)
      }
      return (try store.removeFamilies(of: account, on: only?.id, at: now), orders)
    }
  }

  static func workingDevice(_ id: String, in store: any Store) throws -> DeviceRecord {
    let device: DeviceRecord = try device(id, in: store)
    if let revoked = device.revoked {
      throw ThumblatchError(.deviceRevoked, "The device \(id.quoted) was revoked at \(revoked.timestamp).")
    }
    return device
  }

  /// Devices choose their own ids and names, so nothing short of the whole id picks one.
  static func device(_ id: String, in store: any Store) throws -> DeviceRecord {
    if let device = try store.device(id: id.trimmed) { return device }
    let alike: [DeviceRecord] = try store.devices().filter {
      $0.name == id || $0.id.hasPrefix(id.lowercased())
    }
    let hint: String =
      alike.count == 1 ? "Did you mean \(alike[0].id.quoted)?" : "\"device list\" shows them all."
    throw ThumblatchError(.notFound, "There is no device with the id \(id.quoted). \(hint)")
  }
}
