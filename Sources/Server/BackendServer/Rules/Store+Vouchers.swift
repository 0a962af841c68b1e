import BackendWire
import Posix
import ThumblatchModel

/// What the backend knows of a device, given to the device to keep, and taken back after a restore.
extension Store {
  func facts(about device: DeviceRecord) throws -> Vouchers.Device {
    Vouchers.Device(
      id: device.id, publicKey: device.publicKey, name: device.name,
      joined: try devices.joined(device: device.id)?.unixMilliseconds,
      site: try sites.of(device: device.id).map(Vouchers.Device.Site.init),
      codes: try joinCodes.spent(by: device.id),
      revoked: device.revoked?.unixMilliseconds)
  }

  /// Adds what the database lacks of these facts, and returns the device. An old voucher takes nothing away.
  func restore(_ facts: Vouchers.Device, at now: Moment) throws -> DeviceRecord? {
    let site: SiteRecord? = try facts.site.map { try restore($0.record, at: now) }
    let known: DeviceRecord? = try devices.find(id: facts.id)
    var device: DeviceRecord =
      known ?? DeviceRecord(id: facts.id, publicKey: facts.publicKey, registered: now, lastSeen: now)
    let lostJoining: Int64? = try devices.joined(device: device.id) == nil ? facts.joined : nil
    let revocation: Int64? =
      try facts.revoked ?? restores.advanceRevocation(of: .device, device.id)?.unixMilliseconds
    let lostRevocation: Int64? = device.revoked == nil ? revocation : nil
    guard device.publicKey == facts.publicKey, known == nil || lostJoining != nil || lostRevocation != nil
    else {
      return known
    }
    if known == nil || lostJoining != nil { device.name = facts.name }
    guard try devices.save(device) else { return nil }
    if let joined = lostJoining.map(Moment.init(unixMilliseconds:)) {
      try devices.markJoined(device, to: site ?? restore(.first, at: now), at: joined)
      for code in facts.codes { try joinCodes.markSpent(id: code, by: device.id, at: joined) }
    }
    if let lostRevocation { _ = try revoke(device, at: Moment(unixMilliseconds: lostRevocation)) }
    if let lost = lostJoining ?? (lostRevocation == nil ? nil : facts.revoked) {
      try cancelJoinCodes(madeBy: Moment(unixMilliseconds: lost), at: now)
    }
    try restores.noteSign(for: .device, device.id, at: now)
    Log.warning("the record of the device \(device.id) was behind, as after a restore; it has caught up")
    return try devices.find(id: device.id)
  }

  /// Cancels the open codes that a restore may have reopened. `lost` is the time of something that it has undone, so
  /// every code in the backup is older, and every code made since the restore is newer.
  func cancelJoinCodes(madeBy lost: Moment, at now: Moment) throws {
    for var code in try joinCodes.all() where code.state == .open && code.created <= lost {
      code.cancelled = now
      try joinCodes.saveCancellation(of: code)
      Log.warning("the join code \(code.id) is cancelled, since a restore may have reopened it")
    }
  }
}
