import ThumblatchModel

extension Store {
  /// The site that an administrator means by `name`. Without one it is the only site, which a new fleet gets here.
  func site(named name: String?, at now: Moment) throws -> SiteRecord {
    if let name { return try sites.require(named: name) }
    let all: [SiteRecord] = try sites.all()
    guard all.count < 2 else {
      throw ThumblatchError(
        .invalidRequest, "The fleet has \(all.count) sites. Say which with --site; \"site list\" shows them.")
    }
    if let only = all.first { return only }
    var site: SiteRecord = .first
    try reviseRoster(of: &site, at: now)
    return site
  }

  /// The site with the id of `lost`, which is added if a restore has lost it. Roaming, once on, stays on.
  func restore(_ lost: SiteRecord, at now: Moment) throws -> SiteRecord {
    if var known = try sites.find(id: lost.id) {
      guard lost.isRoaming, !known.isRoaming else { return known }
      known.isRoaming = true
      try reviseRoster(of: &known, at: now)
      return known
    }
    var site = SiteRecord(id: lost.id, name: lost.name, isRoaming: lost.isRoaming)
    if try sites.all().contains(where: { $0.isCalled(lost.name) }) {
      site.name = "\(lost.name.prefix(Limits.nameCharacters - 9)) \(lost.id.prefix(8))"
    }
    try sites.save(site)
    return site
  }
}
