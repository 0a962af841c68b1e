import ThumblatchModel

// Lookups of what an administrator typed. Where there is no such record, the error suggests what they may have meant.

extension AccountStore {
  func require(named name: String) throws -> Account {
    if let account = try find(named: name) { return account }
    let hint: String =
      try name.nearest(in: all().map(\.name)).map { "Did you mean \($0.quoted)?" }
      ?? "\"account list\" shows them all."
    throw ThumblatchError(.notFound, "There is no account \(name.quoted). \(hint)")
  }
}

extension DeviceStore {
  func requireUnrevoked(id: String) throws -> DeviceRecord {
    let device: DeviceRecord = try require(id: id)
    if let revoked = device.revoked {
      throw ThumblatchError(.deviceRevoked, "The device \(id.quoted) was revoked at \(revoked.timestamp).")
    }
    return device
  }

  /// Only the whole id finds a device. Devices choose their own ids and names, so one could imitate another.
  func require(id: String) throws -> DeviceRecord {
    if let device = try find(id: id.trimmed) { return device }
    let alike: [DeviceRecord] = try all().filter {
      $0.name == id || $0.id.hasPrefix(id.lowercased())
    }
    let hint: String =
      alike.count == 1 ? "Did you mean \(alike[0].id.quoted)?" : "\"device list\" shows them all."
    throw ThumblatchError(.notFound, "There is no device with the id \(id.quoted). \(hint)")
  }
}

extension SiteStore {
  /// By its name or its id.
  func require(named name: String) throws -> SiteRecord {
    let sites: [SiteRecord] = try all()
    if let site = sites.first(where: { $0.isCalled(name) }) ?? sites.first(where: { $0.id == name }) {
      return site
    }
    let hint: String =
      name.nearest(in: sites.map(\.name)).map { "Did you mean \($0.quoted)?" }
      ?? "\"site list\" shows them all."
    throw ThumblatchError(.notFound, "There is no site \(name.quoted). \(hint)")
  }
}
