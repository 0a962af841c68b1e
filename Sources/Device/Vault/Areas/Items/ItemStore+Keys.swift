import Audit
import Cryptography
import FoundationEssentials
import Gatekeeper
import Posix
import ThumblatchModel

/// What a private key gave, and which of its versions.
public struct KeyOutput: Sendable {
  public let bytes: Bytes
  public let version: Int
}

extension ItemStore {
  /// Makes a key. Only a destroyed key of the same name gives way to it.
  public func createKey(_ grant: consuming Grant, traits: Traits) throws(ThumblatchError) -> Item {
    let terms: Terms = try vault.accept(grant)
    guard case .manage(let key, let policy) = terms.deed, key.kind == .key else { throw .wrongGrant }
    return try vault.commit { draft, store in
      try draft.checkVacant(key)
      let version: Item.Version = try draft.addVersion(of: key, NewKey(traits, in: store.anchor))
      return try draft.create(key, policy, traits, versions: [version], under: terms)
    }
  }

  /// A DER signature of the digest in the grant.
  public func sign(_ grant: consuming Grant) throws(ThumblatchError) -> KeyOutput {
    let terms: Terms = try vault.accept(grant)
    guard case .use(_, _, .sign(let digest)) = terms.deed, digest.count == 32 else { throw .wrongGrant }
    let (key, item) = try vault.usable(.key, for: .sign(digest: digest), under: terms)
    try item.checkUse(.sign)
    let output: KeyOutput = try vault.withStore { store in
      let version: Item.Version = try item.current()
      return KeyOutput(
        bytes: try vault.load(version, of: key, in: store).sign(digest: digest), version: version.number)
    }
    try vault.logUse(.sign, under: terms, detail: digest.hex)
    return output
  }

  /// A message does not say which version it was made for, so each is tried, the newest first.
  public func decrypt(_ grant: consuming Grant, _ message: ECIES.Message, variableIV: Bool)
    throws(ThumblatchError) -> KeyOutput
  {
    let terms: Terms = try vault.accept(grant)
    let (key, item) = try vault.usable(.key, for: .decrypt(digest: message.digest), under: terms)
    try item.checkUse(.decrypt)
    let output: KeyOutput? = try vault.withStore { store in
      for version in item.versions.reversed() {
        let secret: Secret = try vault.load(version, of: key, in: store).sharedSecret(with: message.ephemeral)
        guard let plain = message.open(sharedSecret: secret, variableIV: variableIV) else { continue }
        return KeyOutput(bytes: plain, version: version.number)
      }
      return nil
    }
    try vault.logUse(.decrypt, under: terms, detail: message.digest.hex + (output == nil ? " failed" : ""))
    guard let output else {
      throw ThumblatchError(
        .cannotDecrypt,
        "The data is damaged, or was not encrypted to \(key.name.quoted) with the \(variableIV ? "variable" : "zero") IV."
      )
    }
    return output
  }

  /// Keeps the one of these certificates that is for the key's newest version.
  public func setCertificate(_ grant: consuming Grant, from chain: [Certificate]) throws(ThumblatchError)
    -> Item
  {
    let terms: Terms = try vault.accept(grant)
    var (key, item) = try vault.managed(under: terms)
    guard let publicKey = try item.current().publicKey,
      let own = chain.first(where: { (try? $0.publicKey()) == publicKey })
    else {
      throw ThumblatchError(
        .invalidRequest, "The certificate is not for the newest version of the key \(key.name.quoted).")
    }
    guard own.der.count <= Self.certificateBytes else {
      throw ThumblatchError(
        .tooLarge, "The certificate is longer than the limit of \(Self.certificateBytes >> 10) KiB.")
    }
    item.certificate = Data(own.der)
    try vault.commit { draft, _ in
      draft[key] = item
      draft.isDispensable = true
      draft.note(.certified, under: terms) { $0.detail = sha256(own.der).hex }
    }
    return item
  }

  /// A certificate lies in its owner's bag, which is written whole.
  private static let certificateBytes: Int = 4 << 10

  /// Call it when a prompt for the key opens, to save time after the touch.
  public func prepare(_ key: ItemKey) { vault.preload(key) }
}

/// A key pair that is not in the vault yet.
struct NewKey: Sendable {
  let row: RowKey
  let stored: StoredKey
  let inHardware: Bool

  init(_ traits: Traits, in anchor: any Anchor) throws {
    guard !traits.isExportable else {
      try self.init(software: PrivateKey())
      return
    }
    try self.init(inHardware: anchor.kind == .tpm) {
      try anchor.createKey(for: traits.use ?? .sign, password: $0)
    }
  }

  init(software key: PrivateKey) throws { try self.init(inHardware: false, make: key.stored) }

  private init(inHardware: Bool, make: (_ password: Secret) throws -> StoredKey) throws {
    self.inHardware = inHardware
    row = RowKey()
    stored = try make(row.keyPassword)
  }
}

extension Store {
  func deviceKey() throws -> any LoadedKey {
    try anchor.loadKey(Bytes(catalog.device.keyBlob), password: Label.deviceKey.derive(from: anchor.root()))
  }
}

extension RowKey {
  /// Of the private key that the row holds.
  var keyPassword: Secret { Label.keyPassword.derive(from: secret) }
}

extension Anchor {
  func load(_ blob: Bytes, row: RowKey, inHardware: Bool) throws -> any LoadedKey {
    let password: Secret = row.keyPassword
    return try inHardware ? loadKey(blob, password: password) : PrivateKey(stored: blob, password: password)
  }
}

extension Draft {
  mutating func addVersion(
    of key: ItemKey, _ new: NewKey, number: Int = 1, created: Int64 = WallClock.unixSeconds
  ) throws -> Item.Version {
    Item.Version(
      number: number, created: created, publicKey: new.stored.publicKey,
      inHardware: new.inHardware,
      row: try addRow(new.stored.blob, about: key.rowContext, key: new.row))
  }

  func checkVacant(_ key: ItemKey) throws(ThumblatchError) {
    guard self[key]?.isDestroyed == false else { return }
    throw ThumblatchError(
      .alreadyExists, "There is already a \(key.kind.rawValue) called \(key.name.quoted). Delete it first.")
  }
}

extension Item {
  public func checkUse(_ use: KeyUse) throws(ThumblatchError) {
    guard traits.use != use else { return }
    throw ThumblatchError(
      .notPermitted, "The key \(name.quoted) was not made to \(use.rawValue). Create one with that use.")
  }
}
