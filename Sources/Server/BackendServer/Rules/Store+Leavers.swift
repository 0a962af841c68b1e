import ThumblatchModel

/// What leaving and returning do to an account. Each of these may queue pushes.
extension Store {
  /// Disables a leaver's account, and returns how many logins that ended. A site's own account is left alone.
  ///
  /// The account's keys can no longer sign in. They are not revoked, so that what they signed before leaving still settles.
  func disable(_ account: Account, since left: Moment, at now: Moment) throws -> Int {
    guard try !sites.anyPays(from: account) else { return 0 }
    for device in try devices.all(of: account, at: now) {
      _ = try order(.signOut, account: account.name, to: device, at: now)
    }
    try accounts.setDisabled(account, since: accounts.disabledSince(account: account.id) ?? left)
    return try logins.removeSessions(of: account, on: nil, at: now)
  }

  /// Ends the account's logins on the devices of a site that its owner has left, and returns how many there were.
  func signOut(_ account: Account, atSite id: String, at now: Moment) throws -> Int {
    var ended: Int = 0
    for device in try devices.all(of: account, at: now) where try sites.of(device: device.id)?.id == id {
      _ = try order(.signOut, account: account.name, to: device, at: now)
      ended += try logins.removeSessions(of: account, on: device.id, at: now)
    }
    return ended
  }

  /// Enables an account that was disabled.
  func enable(_ account: Account, at now: Moment) throws {
    guard let left = try accounts.disabledSince(account: account.id) else { return }
    // A leaver's keys must not come back to life, nor may what they signed while the account was disabled.
    for key in try keys.all(of: account) where key.revoked == nil { _ = try revoke(key, at: now, asOf: left) }
    try accounts.setDisabled(account, since: nil)
  }
}
