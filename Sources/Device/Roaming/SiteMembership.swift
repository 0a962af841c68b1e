import BackendWire
import Cryptography
import ThumblatchModel

/// What one device knows of its site's keys and members. It is part of the stored format.
///
/// A device never holds a group key that a device which it knows to be revoked has had.
public struct SiteMembership: Codable, Equatable, Sendable {
  public let site: String
  let device: String
  let ownKeys: KeySeed
  let siteKeys: KeySeed.PublicKeys
  private(set) var members: [String: Member]
  /// It only grows, whatever the backend says later.
  public private(set) var revoked: Set<String> = []
  private(set) var key: GroupKey?
  /// The hash of the keyring that gave `key` and lacked nothing, which need not be checked again.
  private var accepted: String?

  /// Admits a device with the site key. A device that was admitted with the same key keeps all that it knows.
  public init(
    admitting device: String, to overview: DeviceAPI.SiteOverview, with siteKey: SiteKey,
    after earlier: SiteMembership?
  ) throws {
    (site, self.device, siteKeys) = (overview.site, device, try siteKey.keys.publicKeys())
    let kept: SiteMembership? = earlier?.site == site && earlier?.siteKeys == siteKeys ? earlier : nil
    ownKeys = kept?.ownKeys ?? KeySeed()
    let keys: KeySeed.PublicKeys = try ownKeys.publicKeys()
    let certificate: Secret = try siteKey.keys.sign(Member.message(admitting: device, with: keys, to: site))
    members = kept?.members ?? [device: Member(keys: keys, certificate: certificate)]
    (revoked, key) = (kept?.revoked ?? [], kept?.key)
    // Anyone can wrap a key to the site's, so the keyring must be believed first.
    guard let keyring = try believedKeyring(in: overview), kept == nil else { return }
    learn(from: keyring)
    key = siteKey.keys.unwrap(keyring.wrappedForSite)
  }

  /// Takes in the backend's keyring and its list of revoked devices. `replacement` is a keyring to put in its place,
  /// whose key this device takes only once it comes back from the backend.
  func following(_ overview: DeviceAPI.SiteOverview) throws -> (next: SiteMembership, replacement: String?) {
    guard overview.site == site else {
      throw ThumblatchError(
        .serverError, "The backend now puts this device in another site than its site key's.")
    }
    let hash: String? = overview.keyring.map(DeviceAPI.keyringHash)
    if hash != nil, hash == accepted, revoked.isSuperset(of: overview.revoked) { return (self, nil) }
    var next: SiteMembership = self
    next.accepted = nil
    let keyring: Keyring? = try believedKeyring(in: overview)
    if let keyring { next.learn(from: keyring) }
    next.revoke(overview.revoked)
    guard !next.revoked.contains(device) else {
      throw ThumblatchError(.deviceRevoked, "The site has revoked this device.")
    }
    guard let keyring, keyring.revoked == next.revoked,
      let offered = next.key?.id == keyring.keyID
        ? next.key : ownKeys.unwrap(keyring.wrappedForMembers[device])
    else { return (next, try Keyring.text(giving: GroupKey(), from: next)) }
    next.key = offered
    guard keyring.members == next.members else {
      return (next, try Keyring.text(giving: offered, from: next))
    }
    next.accepted = hash
    return (next, nil)
  }

  /// Whether it can have come from `earlier` by following the backend, and so was not overtaken by a new admission.
  public func follows(_ earlier: SiteMembership) -> Bool {
    ownKeys == earlier.ownKeys && revoked.isSuperset(of: earlier.revoked)
  }

  /// The people whose record, among these, ends items on a device that meets it for the first time.
  public func losingItems(by records: [DeviceAPI.SealedRecord]) throws -> Set<String> {
    let marks: [Mark] = [.unapproved, .fingersChanged, .removal, .erasure]
    return try records.reduce(into: []) { people, sealed in
      guard let record = try key?.open(sealed, at: site)?.record else { return }
      if marks.contains(where: { record.has($0, unseenBy: SharedRecord()) }) {
        people.insert(sealed.name.person)
      }
    }
  }

  /// A keyring that would stop this device counts no longer once the device that put it there is revoked.
  private func believedKeyring(in overview: DeviceAPI.SiteOverview) throws(ThumblatchError) -> Keyring? {
    guard overview.writerIsRevoked == true else { return try Keyring.believed(overview.keyring, by: self) }
    return (try? Keyring.believed(overview.keyring, by: self)).flatMap {
      $0.revoked.contains(device) ? nil : $0
    }
  }

  private mutating func learn(from keyring: Keyring) {
    members.merge(keyring.members.filter { $0.key != device }) { _, listed in listed }
    revoke(keyring.revoked)
  }

  private mutating func revoke(_ devices: some Sequence<String>) {
    let all: Set<String> = revoked.union(devices)
    if all != revoked { (revoked, key) = (all, nil) }
    members = members.filter { !all.contains($0.key) }
  }
}
