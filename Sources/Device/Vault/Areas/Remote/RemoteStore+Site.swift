import Audit
import BackendWire
import Gatekeeper
import Roaming
import ThumblatchModel

/// The device's copy of what its site shares.
extension RemoteStore {
  /// Makes the device a member of the overview's site. The site key is not stored.
  ///
  /// `atStake` are the site's records of those who have items here. It refuses if one would end them.
  public func admit(
    _ grant: consuming Grant, to overview: DeviceAPI.SiteOverview, with key: SiteKey,
    atStake: [DeviceAPI.SealedRecord]
  )
    throws(ThumblatchError)
  {
    let terms: Terms = try vault.accept(grant)
    guard terms.deed == .maintain(.join) else { throw .wrongGrant }
    try vault.commit { draft, store in
      let membership = try SiteMembership(
        admitting: draft.catalog.deviceID, to: overview, with: key,
        after: unlessDamaged { try store.membership() } ?? nil)
      let keepers: [String: OperatorName] = draft.catalog.unsharedKeepers
      let losers: [OperatorName] = try membership.losingItems(by: atStake).compactMap { keepers[$0] }.sorted()
      guard losers.isEmpty else {
        throw ThumblatchError(
          .notPermitted,
          "What the site has on these people would destroy their secrets and keys on this device: "
            + "\(losers.map(\.description.quoted).joined(separator: ", ")). Give --reset to go on.")
      }
      if draft.catalog.roamingSite != overview.site { draft.stopRoaming() }
      let row: RowKey = try draft.addRow(JSON.encode(membership), about: SiteLink.membershipContext)
      draft.device.site = SiteLink(
        site: overview.site, membership: row, absentees: draft.device.site?.absentees)
      draft.note(.joined, under: terms) { $0.detail = "roaming at site \(overview.site)" }
    }
  }

  public func membership(_ grant: consuming Grant) throws(ThumblatchError) -> SiteMembership {
    try acceptForSite(grant)
    guard let membership = try vault.withStore({ try $0.membership() }) else { throw .changedUnderneath }
    return membership
  }

  public func store(_ grant: consuming Grant, _ membership: SiteMembership) throws(ThumblatchError) {
    try acceptForSite(grant)
    try vault.commit { draft, store in
      guard let old = try store.membership(), membership.follows(old) else {
        throw ThumblatchError.changedUnderneath
      }
      let row: RowKey = try draft.addRow(JSON.encode(membership), about: SiteLink.membershipContext)
      draft.device.site?.membership = row
      // An earlier database would go on using a key that a revoked device has.
      draft.revokes = membership.revoked != old.revoked
    }
  }

  /// Puts into the records what has become known here since they last changed. It writes nothing if that is nothing.
  public func updateRecords(_ grant: consuming Grant) throws(ThumblatchError) {
    try acceptForSite(grant)
    let (catalog, absentees) = (try catalog(), try vault.withStore { try $0.absentees() })
    let changed: [OperatorID: Holding] = catalog.operators.compactMapValues { stored in
      guard let person = stored.person else { return nil }
      var holding: Holding = stored.holding ?? absentees[person] ?? Holding()
      if stored.keepsItems != holding.record.devicesWithItems.contains(catalog.deviceID) {
        holding.record.set(.keepsItems(stored.keepsItems), by: catalog.author)
      }
      for template in stored.templates where template.isShared == true && template.flaw == .shared {
        holding.record.noteDuplicate(template.slot)
      }
      return holding == stored.holding ?? Holding() ? nil : holding
    }
    guard !changed.isEmpty else { return }
    try vault.commit { draft, _ in
      for (id, holding) in changed where draft[id]?.holding == catalog.operators[id]?.holding {
        draft[id]?.holding = holding
      }
    }
  }

  /// By person, for the operators on the roster and for those who were removed here.
  public func holdings(_ grant: consuming Grant) throws(ThumblatchError) -> [String: Holding] {
    try acceptForSite(grant)
    return try vault.withStore { store in
      try store.catalog.operators.values.reduce(into: store.absentees()) { holdings, stored in
        if let person = stored.person { holdings[person] = stored.holding ?? holdings[person] ?? Holding() }
      }
    }
  }

  /// These people's records with their prints, but for damaged ones.
  public func parcels(_ grant: consuming Grant, of people: Set<String>) throws(ThumblatchError) -> [String:
    Parcel]
  {
    try acceptForSite(grant)
    return try vault.withStore { store in
      var parcels: [String: Parcel] = try store.absentees().filter { people.contains($0.key) }
        .mapValues { Parcel($0.record) }
      for (id, stored) in store.catalog.operators {
        guard let person = stored.person, people.contains(person), let holding = stored.holding else {
          continue
        }
        var parcel = Parcel(holding.record)
        for template in stored.templates where template.isShared == true {
          guard case .success(let finger) = try store.read(template, of: id) else { continue }
          parcel.prints[template.slot.name] = finger.prints
        }
        parcels[person] = parcel
      }
      return parcels
    }
  }

  /// Merges what the backend has on these people, in one commit if it is news.
  public func merge(_ grant: consuming Grant, _ deliveries: [String: Delivered]) throws(ThumblatchError) {
    try acceptForSite(grant)
    let (catalog, absentees) = (try catalog(), try vault.withStore { try $0.absentees() })
    let operators: [String: OperatorID] = catalog.operators.reduce(into: [:]) { found, entry in
      if let person = entry.value.person { found[person] = entry.key }
    }
    let news: [(person: String, delivered: Delivered)] = deliveries.sorted { $0.key < $1.key }.compactMap {
      person, delivered in
      guard let id = operators[person] else {
        var merged: SharedRecord? = absentees[person]?.record.merged(with: delivered.parcel.record)
        merged?.forget { _ in true }
        return merged == absentees[person]?.record ? nil : (person, delivered)
      }
      let held: Holding = catalog.operators[id]?.holding ?? absentees[person] ?? Holding()
      return held.merged(with: delivered, by: catalog.author) == held ? nil : (person, delivered)
    }
    guard !news.isEmpty else { return }
    // Two fingers can be the same only if they were enrolled apart, so each device compares those that arrive with
    // its own. Either side serves for that, and the smaller is quicker.
    let own: [OperatorID: [String]] = catalog.ownTemplates
    let checksArrivals: Bool =
      news.map(\.delivered.parcel.prints.count).reduce(0, +) <= own.values.map(\.count).reduce(0, +)
    try vault.logRepeats()
    try vault.commit { draft, store in
      var erased: [OperatorID] = []
      for (person, delivered) in news {
        guard let id = operators[person] else {
          draft.absenteeChanges[person] = Holding().merged(with: delivered, by: catalog.author)
          continue
        }
        if draft[id]?.holding == nil { draft[id]?.holding = absentees[person] }
        var editor = OperatorEditor(draft: draft, id: id, terms: nil)
        if try editor.merge(delivered, checksArrivals: checksArrivals) { erased.append(id) }
        draft = editor.draft
      }
      if !checksArrivals { draft.checkAgain(own) }
      for id in erased {
        draft.log.append(
          AuditRecord(.erased) {
            ($0.subject, $0.detail) = (id.rawValue, ErasureReceipt.Kind.operator.rawValue)
          })
      }
      if !erased.isEmpty { try draft.blankLog(in: store) { entry in erased.contains(where: entry.concerns) } }
      draft.isDispensable = !draft.revokes
    }
  }

  private func acceptForSite(_ grant: consuming Grant) throws(ThumblatchError) {
    guard case .speakForDevice(let backend) = try vault.accept(grant).deed,
      let site = try catalog().roamingSite, try catalog().link(to: backend).fleet?.site?.id == site
    else { throw .wrongGrant }
  }
}

extension Catalog {
  /// The ids of the templates that were enrolled on this device, by operator.
  fileprivate var ownTemplates: [OperatorID: [String]] {
    operators.mapValues { stored in
      stored.templates.filter { $0.consent.source != .site }.map(\.id)
    }.filter { !$0.value.isEmpty }
  }
}

extension Draft {
  /// Has the matcher compare these templates with all the others.
  fileprivate mutating func checkAgain(_ templates: [OperatorID: [String]]) {
    for (id, wanted) in templates {
      for (index, template) in (self[id]?.templates ?? []).enumerated() where wanted.contains(template.id) {
        self[id]?.templates[index].isChecked = false
      }
    }
  }
}

extension Store {
  fileprivate func membership() throws -> SiteMembership? {
    try catalog.device.site.map {
      try JSON.decode(from: row($0.membership, about: SiteLink.membershipContext, called: "The site's key"))
    }
  }
}
