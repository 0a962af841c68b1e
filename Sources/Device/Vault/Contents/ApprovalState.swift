import BackendWire
import Cryptography
import FoundationEssentials
import Gatekeeper
import ThumblatchModel

/// What the device's bag has for approving actions. The key is no item, so no call on keys can name it.
struct ApprovalState: Codable, Sendable {
  /// Its password comes from the anchor's root secret.
  let keyBlob: Data
  let publicKey: PublicKey
  let secret: Secret
  /// That of the last approval.
  var counter: Int64 = 0
  /// How many rows the table has.
  var held: Int = 0
  /// The counter up to which the fleet's backend had them when the last was signed.
  var collected: Int64 = 0

  init(in anchor: any Anchor) throws {
    let key: StoredKey = try anchor.createKey(
      for: .sign, password: Label.tokenKey.derive(from: anchor.root()))
    (keyBlob, publicKey, secret) = (Data(key.blob), key.publicKey, .random())
  }

  /// Finds an approval's row without showing its id.
  func lookup(_ id: String) -> String {
    hmacSHA256(key: Label.approvalLookup.derive(from: secret), Bytes(id.utf8)).hex
  }

  /// Nothing of a fingerprint goes into it, and without the secret it does not even show how often it has changed.
  func enrollmentSet(of proof: Proof) -> String {
    let message = Bytes(framing: [proof.operator.rawValue, String(proof.setEpoch)])
    return Bytes(hmacSHA256(key: Label.enrollmentSet.derive(from: secret), message).prefix(16)).hex
  }
}

/// A row of the table of approvals.
struct ApprovalRecord: Codable {
  /// The `ApprovalRequest.digest` that a repeat must have.
  let request: String
  let token: String
}

extension Catalog {
  /// Nil in a vault from before format 3, until the key is first needed.
  public var tokenKey: TokenKey? {
    device.approvals.map { TokenKey(device: deviceID, publicKey: $0.publicKey) }
  }

  /// The counter of the last approval of an action, or 0.
  public var lastApproval: Int64 { device.approvals?.counter ?? 0 }
}
