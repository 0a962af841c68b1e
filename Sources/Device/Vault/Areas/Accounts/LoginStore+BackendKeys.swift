import Audit
import Cryptography
import Gatekeeper
import ThumblatchModel

/// A key that its backend has not accepted yet. The earlier key stays until it has.
public struct PendingKey: Sendable {
  public var publicKey: PublicKey { new.stored.publicKey }
  let new: NewKey
  let terms: Terms

  /// Nil unless it is a DPoP key.
  public var revocationKey: RevocationKey? {
    guard terms.deed.item?.kind == .dpopKey else { return nil }
    return RevocationKey(
      publicKey: publicKey, blob: Secret(new.stored.blob), row: new.row, inHardware: new.inHardware)
  }
}

/// A login's DPoP key, in memory. The vault drops a login before its provider is told, and this outlasts it until then.
public struct RevocationKey: Sendable {
  public let publicKey: PublicKey
  let blob: Secret
  let row: RowKey
  let inHardware: Bool
}

/// The keys that a backend knows an operator by. Every signature here is DER, of a SHA-256 digest.
extension LoginStore {
  /// A DPoP key alone needs no proof: it is made before anyone knows which account will sign in.
  public func makeKey(_ grant: consuming Grant) throws(ThumblatchError) -> PendingKey {
    let terms: Terms = try vault.accept(grant)
    switch terms.deed {
    case .register(let key) where [.approvalKey, .challengeKey].contains(key.kind),
      .manage(let key, _) where key.kind == .dpopKey:
      return PendingKey(
        new: try vault.withStore { try NewKey(Traits(use: .sign), in: $0.anchor) }, terms: terms)
    default: throw .wrongGrant
    }
  }

  /// For the key's own registration. It works until the session ends or the fingers change.
  public func sign(_ digest: Bytes, with pending: PendingKey) throws(ThumblatchError) -> Bytes {
    try vault.check(pending.terms)
    let new: NewKey = pending.new
    return try vault.withStore {
      try $0.anchor.load(new.stored.blob, row: new.row, inHardware: new.inHardware).sign(digest: digest)
    }
  }

  /// Keeps a key that the backend has accepted, in place of the earlier one.
  public func adopt(_ pending: PendingKey, as credential: Item.Credential, notes: [String: String])
    throws(ThumblatchError)
  {
    try vault.check(pending.terms)
    guard case .register(let key) = pending.terms.deed else { throw .wrongGrant }
    try vault.commit { draft, _ in
      guard let account = draft[key.sibling(.login)]?.account else { throw key.signInRequired }
      draft.drop(key)
      try draft.add(pending, Policy(proof: .fingerOrPIN, bind: .currentSet, reuse: .never), as: .registered)
      draft[key]?.account = account
      draft[key]?.notes = notes
      draft[key]?.credential = credential
    }
  }

  /// A DPoP proof for a refresh. Whoever holds the released token may have it, also after a lock.
  public func sign(_ digest: Bytes, toRefresh token: RefreshToken) throws(ThumblatchError) -> Bytes {
    guard try isCurrent(token) else { throw token.key.signInRequired }
    return try signProof(digest, for: token.key)
  }

  /// A DPoP proof for the revocation of a login that the vault does not keep. It needs no session.
  public func sign(_ digest: Bytes, toRevokeWith key: RevocationKey) throws(ThumblatchError) -> Bytes {
    try vault.withStore {
      try $0.anchor.load(key.blob.bytes, row: key.row, inHardware: key.inHardware).sign(digest: digest)
    }
  }

  /// A DPoP proof for a request. It is not logged: the token that it goes with was.
  public func signProof(_ grant: consuming Grant) throws(ThumblatchError) -> Bytes {
    let terms: Terms = try vault.accept(grant)
    guard case .use(_, _, .sign(let digest)) = terms.deed, digest.count == 32 else { throw .wrongGrant }
    return try signProof(digest, for: vault.usable(.dpopKey, for: .sign(digest: digest), under: terms).0)
  }

  private func signProof(_ digest: Bytes, for login: ItemKey) throws(ThumblatchError) -> Bytes {
    let key: ItemKey = login.sibling(.dpopKey)
    return try vault.withStore { store in
      guard let version = store.catalog.item(key)?.versions.last else { throw key.signInRequired }
      return try vault.load(version, of: key, in: store).sign(digest: digest)
    }
  }

  /// For a WebAuthn `tpm` attestation.
  public func attest(_ pending: PendingKey, _ statement: Statement) throws(ThumblatchError)
    -> Certification
  {
    try vault.check(pending.terms)
    let new: NewKey = pending.new
    return try vault.withStore { store in
      try store.tpmAnchor().certify(
        store.anchor.load(new.stored.blob, row: new.row, inHardware: new.inHardware), digest: statement.digest
      )
    }
  }

  /// Destroys a key that its backend no longer lists.
  public func deleteKey(_ grant: consuming Grant) throws(ThumblatchError) {
    let terms: Terms = try vault.accept(grant)
    guard [.approvalKey, .challengeKey].contains(terms.deed.item?.kind) else { throw .wrongGrant }
    try vault.deleteItem(under: terms)
  }
}

extension Draft {
  mutating func add(_ pending: PendingKey, _ policy: Policy, as event: AuditRecord.Event) throws {
    guard let key = pending.terms.deed.item else { throw ThumblatchError.wrongGrant }
    try create(
      key, policy, Traits(use: .sign), versions: [addVersion(of: key, pending.new)], under: pending.terms,
      as: event)
  }
}
