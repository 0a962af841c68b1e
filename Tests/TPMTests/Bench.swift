import Cryptography
import TestSupport
import Testing
import ThumblatchModel

@testable import TPM

/// A simulator of its own, a connection to it, and what the tests do with them again and again.
struct Bench {
  let chip: SoftwareTPM
  let tpm: TPM

  init(_ chip: SoftwareTPM? = nil, tcti: String? = nil) throws {
    self.chip = try chip ?? SoftwareTPM()
    tpm = try TPM.setUp(tcti: tcti ?? self.chip.tcti)
  }

  func key(_ use: TPM.KeyUse, password: Secret = password) throws -> TPM.Key {
    try tpm.loadKey(tpm.createKey(for: use, password: password).blob)
  }

  func slot(holding value: Secret? = nil, password: Secret = password) throws -> UInt32 {
    let index = try #require(try tpm.freeSlots(1).first)
    try tpm.defineSlot(index, password: password)
    if let value { try tpm.writeSlot(index, value, password: password) }
    return index
  }

  func certify(_ key: TPM.Key, with signer: TPM.Key) throws -> TPM.Certification {
    try tpm.certify(
      key, password: password, with: signer, attestationPassword: password, qualifyingData: digest)
  }
}

let password = Secret(sha256([1]))
let wrongPassword = Secret(sha256([2]))
let secret = Secret(sha256([3]))
let message = Bytes("pay 12.50 EUR".utf8)
let digest = sha256(message)

extension TPM.Key {
  /// Whether OpenSSL accepts a new signature by this key.
  func signs(password: Secret = password) throws -> Bool {
    try verifies(sign(digest: digest, password: password), of: message)
  }

  func verifies(_ signature: TPM.Signature, of message: Bytes) throws -> Bool {
    let der = try #require(Signature(r: signature.r, s: signature.s)).der
    return try #require(PublicKey(x963: point)).verifies(der, of: message)
  }

  /// Whether this key and OpenSSL arrive at the same secret.
  func agrees(password: Secret = password) throws -> Bool {
    let peer = try PrivateKey()
    return try sharedSecret(with: peer.publicKey().x963, password: password)
      == peer.sharedSecret(with: #require(PublicKey(x963: point)))
  }
}

/// What other software does to a TPM, as bare commands.
extension SoftwareTPM {
  static let owner: UInt32 = 0x4000_0001
  static let endorsement: UInt32 = 0x4000_000b
  static let root: UInt32 = 0x8100_0001

  func setPassword(of hierarchy: UInt32) throws { try command(0x129, authorizing: [hierarchy], sized([1])) }
  func clear() throws { try command(0x126, authorizing: [0x4000_000a]) }
  func flush(_ handle: some Sequence<UInt8>) throws { try command(0x165, Bytes(handle)) }

  func evictRoot() throws {
    try command(0x120, authorizing: [Self.owner, Self.root], Bytes(bigEndian: Self.root))
  }

  func installRoot(template: String, password: Bytes = []) throws {
    let parameters = sized(sized(password) + sized([])) + sized(try #require(Bytes(hex: template)))
    try command(0x131, authorizing: [Self.owner], parameters + [0, 0, 0, 0, 0, 0])
    try command(0x120, authorizing: [Self.owner, 0x8000_0000], Bytes(bigEndian: Self.root))
  }

  /// An index that is read and written with an empty password, under dictionary-attack protection.
  func defineIndex(_ index: UInt32, size: UInt16) throws {
    let area = Bytes(bigEndian: index) + [0, 0x0b, 0, 6, 0, 6, 0, 0] + Bytes(bigEndian: size)
    try command(0x12a, authorizing: [Self.owner], sized([]) + sized(area))
  }

  /// The CA's half of credential activation, which any TPM can compute from public values.
  func makeCredential(_ secret: Secret, name: Bytes, endorsementKey: Bytes) throws -> (
    blob: Bytes, seed: Bytes
  ) {
    let key = try command(0x167, sized([]) + sized(endorsementKey) + [0x40, 0, 0, 7]).prefix(4)
    let answer = try command(0x168, key + sized(secret.bytes) + sized(name))
    try flush(key)
    let end = 2 + (Int(answer[0]) << 8 | Int(answer[1]))
    return (Bytes(answer[2..<end]), Bytes(answer[(end + 2)...]))
  }
}

func sized(_ bytes: Bytes) -> Bytes { Bytes(bigEndian: UInt16(bytes.count)) + bytes }

extension [UInt8] {
  func flipping(_ index: Int, by mask: UInt8 = 1) -> Bytes {
    var copy = self
    copy[index] ^= mask
    return copy
  }
}
