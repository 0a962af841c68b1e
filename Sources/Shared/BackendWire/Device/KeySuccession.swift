import Cryptography
import ThumblatchModel

/// A fleet's new key, signed by the key that it replaces.
public struct KeySuccession: Codable, Sendable {
  public let key: PublicKey
  /// DER.
  public let signature: Base64URL

  public init(key: PublicKey, signature: Bytes) { (self.key, self.signature) = (key, Base64URL(signature)) }

  public init(from retired: PrivateKey, to key: PublicKey) throws {
    self.init(key: key, signature: try retired.sign(digest: sha256(Self.message(key))))
  }

  /// The newest key that `pinned` leads to. A key never leads back to an earlier one.
  public static func follow(_ successions: [KeySuccession], from pinned: PublicKey) -> PublicKey {
    successions.reduce(pinned) { current, next in
      guard current.verifies(next.signature.bytes, of: message(next.key)) else { return current }
      // Decoding does not check the point.
      return PublicKey(x963: next.key.x963) ?? current
    }
  }

  private static func message(_ key: PublicKey) -> Bytes {
    Bytes(framing: ["thumblatch/v1/fleet-key-succession", key.x963.hex])
  }
}

/// The answer to `GET roster`, once its signatures have been checked.
public struct VerifiedRoster: Sendable {
  public let roster: Roster
  /// The pinned key, or the one that has succeeded it.
  public let signer: PublicKey
  /// For the device to keep, if the backend gives any.
  public let changes: [DeviceAPI.RosterChange]?

  public init(_ signed: SignedRoster, pinning pinned: PublicKey) throws(ThumblatchError) {
    signer = KeySuccession.follow(signed.successions ?? [], from: pinned)
    roster = try Roster(verifying: signed, by: signer)
    changes = signed.changes
  }
}
