import Cryptography
import ThumblatchModel

/// A device that the site key has admitted.
struct Member: Codable, Equatable, Sendable {
  let keys: KeySeed.PublicKeys
  /// The site key's signature.
  let certificate: Secret

  static func message(admitting device: String, with keys: KeySeed.PublicKeys, to site: String) -> Bytes {
    Bytes(framing: [
      "thumblatch/v1/site-member", site, device, keys.signing.x963.hex, keys.decrypting.x963.hex,
    ])
  }
}

/// A site's members and its group key, as one member wrote them for the others. The backend only keeps it.
struct Keyring: Codable, Sendable {
  private struct Signed: Codable {
    /// A `Keyring` as JSON, exactly as it was signed.
    let keyring: String
    let signature: Secret

    static func message(_ keyring: String) -> Bytes {
      Bytes(framing: ["thumblatch/v1/site-keyring", keyring])
    }
  }

  private static let currentFormat: Int = 1

  private let format: Int
  let site: String
  let siteKeys: KeySeed.PublicKeys
  /// By device.
  let members: [String: Member]
  /// None of these devices has ever had the key.
  let revoked: Set<String>
  let keyID: String
  let wrappedForMembers: [String: Secret]
  /// So that a new device needs no other one to be online.
  let wrappedForSite: Secret
  let writer: String

  /// The text of a keyring that gives `key` to the members that this device knows.
  static func text(giving key: GroupKey, from membership: SiteMembership) throws -> String {
    let text: String = try JSON.text(
      Keyring(
        format: currentFormat, site: membership.site, siteKeys: membership.siteKeys,
        members: membership.members, revoked: membership.revoked, keyID: key.id,
        wrappedForMembers: membership.members.mapValues { try key.wrapped(to: $0.keys) },
        wrappedForSite: key.wrapped(to: membership.siteKeys), writer: membership.device))
    return try JSON.text(Signed(keyring: text, signature: membership.ownKeys.sign(Signed.message(text))))
  }

  /// Nil unless a member wrote it who is not known to be revoked, and the site key has admitted all that it lists.
  /// It throws for one that is not this device's to replace.
  static func believed(_ text: String?, by membership: SiteMembership) throws(ThumblatchError) -> Keyring? {
    guard let text, let signed = try? JSON.decode(Signed.self, from: Bytes(text.utf8)) else { return nil }
    try refuseNewer(Bytes(signed.keyring.utf8), than: currentFormat, called: "The site's keyring")
    guard let keyring = try? JSON.decode(Keyring.self, from: Bytes(signed.keyring.utf8)) else { return nil }
    guard keyring.siteKeys == membership.siteKeys else {
      throw ThumblatchError(
        .notPermitted, "The site's other devices were admitted with another site key. Give this one the same."
      )
    }
    func isAdmitted(_ device: String, _ member: Member) -> Bool {
      membership.members[device] == member
        || keyring.siteKeys.signing.verifies(
          member.certificate.bytes,
          of: Member.message(admitting: device, with: member.keys, to: membership.site))
    }
    guard keyring.site == membership.site,
      !keyring.revoked.union(membership.revoked).contains(keyring.writer),
      keyring.members[keyring.writer]?.keys.signing.verifies(
        signed.signature.bytes, of: Signed.message(signed.keyring)) == true,
      keyring.members.allSatisfy({ isAdmitted($0.key, $0.value) })
    else { return nil }
    return keyring
  }
}
