import BackendWire
import Gatekeeper

extension Catalog {
  /// Whom the key's owner is on the roster of the key's backend, and the account that it gives them. Nil if it gives none.
  public func vouchedPayer(for key: ItemKey) -> VouchedPayer? {
    guard case .operator(let id) = key.owner, let stored = operators[id], let person = stored.person,
      let site = link(to: key.name).fleet?.site
    else { return nil }
    return VouchedPayer(person: person, ownAccount: stored.account, siteAccount: site.account)
  }
}

extension Draft {
  /// Call it once the operators agree with the roster. It rewrites only those whose account has changed.
  mutating func followAccounts(in roster: Roster) {
    let accounts: [String: String] = roster.people.reduce(into: [:]) { $0[$1.id] = $1.account }
    for (id, stored) in catalog.operators {
      let account: String? = stored.person.flatMap { accounts[$0] }
      if account != stored.account { self[id]?.account = account }
    }
  }
}
