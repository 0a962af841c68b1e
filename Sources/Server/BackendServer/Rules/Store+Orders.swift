import BackendWire
import Cryptography
import ThumblatchModel

/// Ordering and revoking. Each of these queues pushes, so call it in `BackendDatabase.pushing`.
extension Store {
  /// Queues a push, and returns how many distinct addresses it goes to.
  @discardableResult
  func push(_ payload: PushPayload, to addresses: [String?], until expires: Moment) throws -> Int {
    let body: Bytes = try JSON.encode(payload)
    guard body.count <= PushPayload.longestBytes else {
      throw ThumblatchError(
        .tooLarge, "The push is longer than the limit of \(PushPayload.longestBytes) bytes.")
    }
    let distinct: Set<String> = Set(addresses.compactMap { $0 })
    for address in distinct { try pushes.add(body, to: address, expires: expires) }
    return distinct.count
  }

  func order(
    _ type: DeviceAPI.OrderType, account: String? = nil, key: PublicKey? = nil, to device: DeviceRecord,
    at now: Moment
  ) throws -> OrderRecord {
    let order = DeviceAPI.Order(
      id: newID(), type: type.rawValue, account: account, publicKey: key, issuedAt: now.timestamp)
    let record = OrderRecord(order: order, device: device.id, issued: now, state: .pending, acknowledged: nil)
    try orders.add(record)
    try push(PushPayload(.orders), to: [device.pushAddress], until: now + PushCache.lifetime)
    return record
  }

  /// Ends the device's logins, revokes its keys, and returns the order that stops it. A code that it joined with and
  /// that is still open is cancelled, since its disk may hold that in a join file.
  func revoke(_ working: DeviceRecord, at now: Moment) throws -> OrderRecord {
    var device: DeviceRecord = working
    device.revoked = now
    _ = try devices.save(device)
    try devices.revokeAll(on: device, at: now)
    for var code in try joinCodes.all() where code.state == .open && code.devices.contains(device.id) {
      code.cancelled = now
      try joinCodes.saveCancellation(of: code)
    }
    // The others must change the key that they share with it.
    if let site = try sites.of(device: device.id), site.isRoaming { try wakeDevices(at: site, at: now) }
    return try order(.revokeDevice, to: device, at: now)
  }

  /// Returns the order to the key's device, if that is known. `end` is for a key that stopped counting before now.
  func revoke(_ key: KeyRecord, at now: Moment, asOf end: Moment? = nil) throws -> OrderRecord? {
    try keys.revoke(id: key.id, at: end ?? now)
    return try key.device.flatMap(devices.find(id:)).map {
      try order(.revokeKey, account: key.accountName, key: key.publicKey, to: $0, at: now)
    }
  }

  /// False if the account has no such working key.
  func revokeOwnKey(id: String, dialect: KeyRecord.Dialect, of account: Account, at now: Moment) throws
    -> Bool
  {
    guard let key = try keys.find(id: id), key.account == account.id, key.dialect == dialect,
      key.revoked == nil
    else { return false }
    _ = try revoke(key, at: now)
    return true
  }
}
