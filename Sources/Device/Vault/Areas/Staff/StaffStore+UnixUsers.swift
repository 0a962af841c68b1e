import Audit
import Gatekeeper
import ThumblatchModel

/// Which Unix users an operator's fingers stand for.
extension StaffStore {
  /// Maps a Unix user to the fingers that an operator has now, in place of any earlier mapping of that number or name.
  public func mapUnixUser(_ grant: consuming Grant) throws(ThumblatchError) -> UnixMapping {
    let terms: Terms = try vault.accept(grant)
    guard case .maintain(.mapUnixUser(let user, let id, let allowsRemote)) = terms.deed else {
      throw .wrongGrant
    }
    return try vault.commit { draft, _ in
      let templates: [String] = try draft.catalog.storedOperator(id).templates.map(\.id)
      guard !templates.isEmpty else {
        throw ThumblatchError(.notEnrolled, "This operator has no finger. Enroll one first.")
      }
      draft.unmap(under: terms) { $0.id == user.id || $0.name == user.name }
      let mapping = UnixMapping(user: user, allowsRemote: allowsRemote, templates: Set(templates))
      let others: [UnixMapping] = draft[id]?.unixUsers ?? []
      draft[id]?.unixUsers = others + [mapping]
      draft.note(.mapped, under: terms) {
        ($0.subject, $0.detail) = (id.rawValue, "Unix user \(user.id)\(allowsRemote ? ", also remote" : "")")
      }
      return mapping
    }
  }

  public func unmapUnixUser(_ grant: consuming Grant) throws(ThumblatchError) {
    let terms: Terms = try vault.accept(grant)
    guard case .maintain(.unmapUnixUser(let name)) = terms.deed else { throw .wrongGrant }
    try vault.commit { draft, _ in
      guard draft.unmap(under: terms, where: { $0.name == name || $0.id == UInt32(name) }) else {
        throw ThumblatchError(.notFound, "The Unix user \(name.quoted) is not mapped to an operator.")
      }
    }
  }
}

extension Draft {
  /// Whether there was such a mapping. No older database brings it back.
  @discardableResult
  fileprivate mutating func unmap(under terms: Terms, where isMeant: (UnixUser) -> Bool) -> Bool {
    var wasMapped: Bool = false
    for (id, stored) in catalog.operators {
      for mapping in stored.unixUsers ?? [] where isMeant(mapping.user) {
        self[id]?.unixUsers?.removeAll { $0 == mapping }
        note(.unmapped, under: terms) {
          ($0.subject, $0.detail) = (id.rawValue, "Unix user \(mapping.user.id)")
        }
        (revokes, wasMapped) = (true, true)
      }
    }
    return wasMapped
  }
}

extension StoredOperator {
  /// How far each of their mappings holds with the fingers that they have now.
  public var reachOfUnixUsers: [UnixUser: UnixMapping.Reach] {
    (unixUsers ?? []).reduce(into: [:]) { $0[$1.user] = $1.reach(withTemplates: templates.map(\.id)) }
  }
}
