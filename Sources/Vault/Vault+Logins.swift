import Audit
import Cryptography
import Gatekeeper
import ThumblatchModel

extension Policy {
  /// Of a backend's refresh token.
  public static var login: Policy {
    get throws(ThumblatchError) { try Policy(proof: .fingerOrPIN, bind: .currentSet, reuse: .session) }
  }

  static var approvalKey: Policy {
    get throws(ThumblatchError) { try Policy(proof: .fingerOrPIN, bind: .currentSet, reuse: .never) }
  }
}

/// A released refresh token, and the right to store its successor.
public struct RefreshToken: Sendable {
  public let value: Secret
  let key: ItemKey
  let row: String
}

/// An approval key that its backend has not accepted yet. The earlier key stays until it has.
public struct PendingApprovalKey: ~Copyable, Sendable {
  public var publicKey: PublicKey { new.stored.publicKey }
  let new: NewKey
  let terms: Terms
}

extension ItemKey {
  /// The login or approval key of the same operator and backend.
  public func sibling(_ kind: Kind) -> ItemKey { ItemKey(owner: owner, kind: kind, user: user, name: name) }
}

/// Logins to backends, and their approval keys.
extension Vault {
  /// Stores a new login. The earlier approval key goes, since it may be another account's.
  public func storeLogin(_ grant: consuming Grant, account: String, refreshToken: Secret)
    throws(ThumblatchError)
  {
    let terms: Terms = try accept(grant)
    guard case .manage(let key, let policy) = terms.deed, key.kind == .login, policy == (try .login) else {
      throw .wrongGrant
    }
    try commit { draft, _ in
      draft.revokes = draft[key]?.isDestroyed == false
      let version: Item.Version = try draft.addVersion(of: key, value: refreshToken)
      try draft.create(key, policy, Traits(), versions: [version], under: terms, as: .login)
      draft[key]?.account = account
      draft[key.sibling(.approvalKey)] = nil
    }
  }

  public func releaseRefreshToken(_ grant: consuming Grant) throws(ThumblatchError) -> RefreshToken {
    let terms: Terms = try accept(grant)
    let (key, item) = try usable(.login, for: .release, under: terms)
    return try commit { draft, store in
      draft.note(.release, under: terms)
      let version: Item.Version = try item.current()
      return RefreshToken(value: try store.value(of: version, key), key: key, row: version.row.id)
    }
  }

  /// Stores the token that the backend gave for `spent` or, with nil, ends a login that it refused.
  ///
  /// It needs no session, since the old token is spent even if the device locked meanwhile. It returns
  /// false, and does nothing, if the login itself has been ended or replaced.
  @discardableResult
  public func replace(_ spent: RefreshToken, with successor: Secret?) throws(ThumblatchError) -> Bool {
    guard try catalog().item(spent.key)?.versions.last?.row.id == spent.row else { return false }
    try commit { draft, _ in
      guard let successor else {
        return draft.endLogin(
          spent.key,
          AuditRecord(.logout) {
            ($0.item, $0.subject, $0.detail) = (spent.key.label, spent.key.owner.bagName, "refused")
          })
      }
      let version: Item.Version = try draft.addVersion(of: spent.key, value: successor)
      draft[spent.key]?.versions = [version]
    }
    return true
  }

  /// Destroys a login and its approval key. Returns the refresh token, for the backend to revoke.
  public func endLogin(_ grant: consuming Grant) throws(ThumblatchError) -> Secret? {
    let terms: Terms = try accept(grant)
    let (key, item) = try managed(under: terms)
    guard key.kind == .login else { throw .wrongGrant }
    return try commit { draft, store in
      draft.endLogin(key, AuditRecord(.logout, under: terms))
      return try? store.value(of: item.current(), key)
    }
  }

  public func makeApprovalKey(_ grant: consuming Grant) throws(ThumblatchError) -> PendingApprovalKey {
    let terms: Terms = try accept(grant)
    guard case .register(let key) = terms.deed, key.kind == .approvalKey else { throw .wrongGrant }
    return PendingApprovalKey(
      new: try withStore { try NewKey(Traits(use: .sign), in: $0.anchor) }, terms: terms)
  }

  /// The new key's signature of its own registration.
  public func selfAttest(_ pending: borrowing PendingApprovalKey, _ statement: Statement)
    throws(ThumblatchError) -> Bytes
  {
    try check(pending.terms)
    let new: NewKey = pending.new
    return try withStore { store in
      try store.anchor.load(new.stored.blob, row: new.row, inHardware: new.inHardware).sign(
        digest: statement.digest)
    }
  }

  /// Keeps a key that the backend has accepted, in place of the earlier one.
  public func adopt(_ pending: consuming PendingApprovalKey, as credential: Item.Credential)
    throws(ThumblatchError)
  {
    let (new, terms) = (pending.new, pending.terms)
    try check(terms)
    guard let key = terms.deed.item else { throw .wrongGrant }
    try commit { draft, _ in
      guard draft[key.sibling(.login)]?.isDestroyed == false else { throw key.signInRequired }
      draft.revokes = draft[key]?.isDestroyed == false
      let version: Item.Version = try draft.addVersion(of: key, new)
      try draft.create(
        key, .approvalKey, Traits(use: .sign), versions: [version], under: terms, as: .registered)
      draft[key]?.credential = credential
    }
  }
}

extension ItemKey {
  public var signInRequired: ThumblatchError {
    ThumblatchError(
      .signInRequired, "This operator is not signed in to the backend \(name.quoted). Sign in first.")
  }
}

extension Draft {
  fileprivate mutating func endLogin(_ key: ItemKey, _ record: AuditRecord) {
    self[key] = nil
    self[key.sibling(.approvalKey)] = nil
    revokes = true
    log.append(record)
  }
}
