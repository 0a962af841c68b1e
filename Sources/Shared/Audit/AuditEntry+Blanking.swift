import Cryptography
import ThumblatchModel

/// Takes members out of entries, for an erasure. Such an entry keeps its place and its hash in the chain, and a
/// signature vouches for what is left of it.
///
/// A TPM would take minutes for a long log, so the device key signs a key that is made for the one erasure.
public struct AuditBlanker {
  private let key: PrivateKey
  private let certificate: String

  /// `sign` is the device key's, and takes a SHA-256 digest.
  public init(sign: (Bytes) throws -> Bytes) throws {
    key = try PrivateKey()
    let point: String = try key.publicKey().x963.base64
    certificate = "\(point).\(try sign(sha256(AuditEntry.certified(point))).base64)"
  }

  public func entry(_ entry: AuditEntry, without names: Set<String>) throws -> AuditEntry {
    var blanked: AuditEntry = entry
    for name in names { blanked.members[name] = nil }
    guard blanked != entry else { return entry }
    let signature: Bytes = try key.sign(digest: sha256(blanked.remains))
    blanked.members[AuditEntry.voucher] = .text("\(certificate).\(signature.base64)")
    return blanked
  }
}

extension AuditEntry {
  fileprivate static let voucher: String = "blanked"

  fileprivate static func certified(_ point: String) -> Bytes {
    Bytes(framing: ["thumblatch/v1/audit-blanking-key", point])
  }

  fileprivate var remains: Bytes {
    var bare: AuditEntry = self
    bare.members[Self.voucher] = nil
    return Bytes(framing: ["thumblatch/v1/audit-blanked-entry", self["hash"] ?? "", bare.computedHash])
  }

  /// Whether its members give the hash that it claims, or are what an erasure on that device left of it.
  public func isIntact(onDeviceWith deviceKey: PublicKey) -> Bool {
    guard let voucher = self[Self.voucher] else { return head?.hash == computedHash }
    let texts: [String] = voucher.split(separator: ".", omittingEmptySubsequences: false).map(String.init)
    let parts: [Bytes] = texts.compactMap { Bytes(base64: $0) }
    guard texts.count == 3, parts.count == 3, let key = PublicKey(x963: parts[0]) else { return false }
    return deviceKey.verifies(parts[1], of: Self.certified(texts[0])) && key.verifies(parts[2], of: remains)
  }
}
