import BackendWire
import Cryptography
import ThumblatchModel

/// What the administrator can do with sites, and with the key that signs their rosters.
public struct SiteAdministration: Sendable {
  /// What is nil stays as it is.
  public struct Settings: Sendable {
    public var name: String?
    /// Roaming cannot be switched off.
    public var startsRoaming: Bool
    public var managersEnroll: Bool?
    /// The name of the account from which the site pays. An empty one takes it away.
    public var account: String?

    public init(
      name: String? = nil, startsRoaming: Bool = false, managersEnroll: Bool? = nil, account: String? = nil
    ) {
      (self.name, self.startsRoaming) = (name, startsRoaming)
      (self.managersEnroll, self.account) = (managersEnroll, account)
    }
  }

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// In the order of their names.
  public func sites() throws -> [SiteRecord] { try database.snapshot { try $0.sites.all() } }

  public func site(named name: String) throws -> SiteRecord {
    try database.snapshot { try $0.sites.require(named: name) }
  }

  /// Each site with the number of its people, and of its devices that are not revoked.
  public func sizes() throws -> [(site: SiteRecord, people: Int, devices: Int)] {
    try database.snapshot { store in
      try store.sites.all().map { site in
        try (
          site, store.roster.people(at: site).count { $0.left == nil },
          store.devices.pushAddresses(at: site).count
        )
      }
    }
  }

  public func addSite(_ name: String, with settings: Settings = Settings()) throws -> SiteRecord {
    let name: String = try Self.checked(name)
    return try database.pushing { store in
      let derived: String = SiteRecord.id(forName: name)
      let id: String = try store.sites.find(id: derived) == nil ? derived : newID()
      return try Self.save(SiteRecord(id: id, name: name), with: settings, in: store)
    }
  }

  public func changeSite(_ name: String, with settings: Settings) throws -> SiteRecord {
    try database.pushing { try Self.save($0.sites.require(named: name), with: settings, in: $0) }
  }

  /// Returns the id of the fleet's new key.
  public func rotateFleetKey() throws -> String {
    try database.pushing { try $0.rotateFleetKey(at: .now).fleetID }
  }

  private static func save(_ draft: SiteRecord, with settings: Settings, in store: Store) throws -> SiteRecord
  {
    var (site, now): (SiteRecord, Moment) = (draft, .now)
    site.name = try settings.name.map(checked) ?? site.name
    if let other = try store.sites.all().first(where: { $0.id != site.id && $0.isCalled(site.name) }) {
      throw ThumblatchError(.alreadyExists, "There is a site \(other.name.quoted) already.")
    }
    site.isRoaming = site.isRoaming || settings.startsRoaming
    site.managersEnroll = settings.managersEnroll ?? site.managersEnroll
    if let name = settings.account {
      let account: Account? = try name.isEmpty ? nil : store.accounts.require(named: name)
      if let account { try RosterEditor(store, at: now).checkIsNobodys(account) }
      (site.account, site.accountID) = (account?.name, account?.id)
    }
    try store.reviseRoster(of: &site, at: now)
    site.changedIn = site.version
    try store.sites.save(site)
    return site
  }

  private static func checked(_ name: String) throws -> String {
    guard !name.contains("=") else {
      throw ThumblatchError(
        .invalidRequest, "A site's name cannot hold \"=\", which --site puts before a role.")
    }
    return try name.checked(as: "site's name", limit: Limits.nameCharacters)
  }
}
