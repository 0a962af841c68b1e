import ThumblatchModel

/// What of the fleet one administrator may see and change on the page.
///
/// Every view and action of the page names its `Target`, and `admit` decides. The lists are then cut down by `sees`
/// or, in SQL, by `limitedTo`.
struct AdminScope: Sendable {
  /// What a view or an action is about, in the words of the request.
  enum Target: Sendable {
    /// A list that shows only what is in the scope.
    case list
    /// What concerns more than one site, such as an account, or cannot be taken back for a whole site.
    case fleet
    case site(String?)
    case device(String)
    case key(String)
    /// A payment's id, or an offline receipt's hash.
    case approval(String)
    /// A held receipt that is to be paid.
    case release(String)
    case joinCode(String)
    /// Someone who is added to a site.
    case newcomer(name: String, number: String?, site: String?)
    /// One record of a roster, at `site`. A new name or number holds at each of the person's sites.
    case person(record: String, site: String?, newName: String? = nil, newNumber: String? = nil)
  }

  static let fleet: AdminScope = AdminScope(limitedTo: "", sites: nil)

  /// For the view `admin_devices`: the id of an administrator who has only some sites, and otherwise empty.
  let limitedTo: String
  private let sites: Set<String>?

  var isWholeFleet: Bool { sites == nil }

  /// What belongs to no site, such as a device that has not joined, is only for those who have the whole fleet.
  func sees(site id: String?) -> Bool { isWholeFleet || id.map { sites?.contains($0) == true } == true }

  /// Throws unless the target is in the scope. Gives the one site that it is at, if there is one.
  ///
  /// What lies at another site gets the same answer as what does not exist.
  @discardableResult
  func admit(_ target: Target, in store: Store) throws -> SiteRecord? {
    let site: SiteRecord? = try site(of: target, in: store)
    guard !isWholeFleet else { return site }
    switch target {
    case .list: return nil
    case .fleet: throw Self.needsFleet("do this")
    case .site, .device, .key, .approval, .joinCode: try require(site)
    case .release(let hash):
      try require(site)
      guard let receipt = try store.receipts.find(hash: hash.trimmed), try store.isSitesToPay(receipt) else {
        throw Self.needsFleet("release this, because nothing proves that the site may use its account now")
      }
    case .newcomer(let name, let number, _):
      try require(site)
      try checkReachesNobodyElse(
        name: name, number: number, among: Employees(store.roster.people()), in: store)
    case .person(let id, _, let newName, let newNumber):
      try require(site)
      let employees = Employees(try store.roster.people())
      // The id must not also be somebody's name, since the change would then go to them.
      let matches: [Employee] = try employees.matching(id)
      guard matches.count == 1, let employee = matches.first,
        employees.records(of: employee.id).contains(where: { $0.id == id && $0.site == site?.id })
      else { throw Self.unseen }
      guard newName != nil || newNumber != nil else { break }
      guard employee.roles.keys.allSatisfy(sees) else {
        throw Self.needsFleet("change the name or number of someone who also works at other sites")
      }
      try checkReachesNobodyElse(
        name: newName, number: newNumber ?? employee.number?.description, among: employees, in: store)
    }
    return site
  }

  private func require(_ site: SiteRecord?) throws {
    guard sees(site: site?.id) else { throw Self.unseen }
  }

  private func site(of target: Target, in store: Store) throws -> SiteRecord? {
    func site(ofDevice id: String?) throws -> SiteRecord? { try id.flatMap(store.sites.of(device:)) }
    switch target {
    case .list, .fleet: return nil
    case .site(let text), .newcomer(_, _, let text), .person(_, let text, _, _):
      // The commands read "=" as the start of a role. Their lookup is used, so that both mean the same site.
      guard let text, !text.contains("=") else { return nil }
      do { return try store.sites.require(named: text) } catch let error as ThumblatchError
        where error.code == .notFound
      {
        return nil
      }
    case .device(let id): return try site(ofDevice: id.trimmed)
    case .key(let id): return try site(ofDevice: store.keys.find(id: id.trimmed)?.device)
    case .approval(let id), .release(let id):
      let devices: [String] = try [
        store.receipts.find(hash: id.trimmed)?.device, store.payments.deviceID(ofPayment: id.trimmed),
      ].compactMap { $0 }
      // A device chooses the id of a payment that it claims, so a payment and a receipt could share one.
      return Set(devices).count == 1 ? try site(ofDevice: devices.first) : nil
    case .joinCode(let id):
      let code: JoinCodeRecord? = try store.joinCodes.all().first { $0.id == id.trimmed.lowercased() }
      return try code.flatMap { try store.sites.find(id: $0.site) }
    }
  }

  /// A name or a number must not draw in someone from another site, nor an account, which a person of its name owns.
  private func checkReachesNobodyElse(
    name: String?, number: String?, among employees: Employees, in store: Store
  )
    throws
  {
    let own: StaffNumber? = try number.map { try StaffNumber($0) }
    var meant: [Employee] = try own.map { try employees.matching($0.description) } ?? []
    meant += [own, name.flatMap { try? StaffNumber($0) }].compactMap { $0.flatMap(employees.numbered) }
    if let name {
      let (matches, wanted): ([Employee], OperatorName) = (
        try employees.matching(name), try OperatorName(name)
      )
      // Their numbers tell namesakes apart.
      meant += matches.filter { own == nil || $0.number == nil || $0.name != wanted }
      let isKnown: Bool = matches.contains { $0.name == wanted && $0.roles.keys.contains(where: sees) }
      guard try isKnown || store.accounts.find(named: name) == nil else {
        throw Self.needsFleet("give someone this name, because it would link them to an account")
      }
    }
    guard meant.allSatisfy({ $0.roles.keys.contains(where: sees) }) else {
      throw Self.needsFleet("use this name or staff number, because someone at another site has it")
    }
  }

  private static let unseen: Refusal = Refusal(.notFound, "There is no such thing at your sites.")

  private static func needsFleet(_ deed: String) -> Refusal {
    Refusal(.forbidden, "Only an administrator of the whole fleet may \(deed).")
  }
}

extension AdminScope {
  init(of administrator: Administrator) {
    self.init(limitedTo: administrator.sites == nil ? "" : administrator.id, sites: administrator.sites)
  }
}
