import Cryptography
import Gatekeeper
import ThumblatchModel

/// An exportable item in the clear. As a file it is a heading line, then this as JSON under ECIES with the
/// variable IV.
public struct Backup: Codable, Sendable {
  struct Version: Codable, Sendable {
    let number: Int
    let created: Int64
    /// A secret's value, or a key in RFC 5915's DER.
    let value: Secret
  }

  private static let heading: Bytes = Array("thumblatch-backup/".utf8)
  private static let version: Int = 1

  public let kind: ItemKey.Kind
  public let name: String
  public let policy: Policy
  let traits: Traits
  let expires: Int64?
  let versions: [Version]

  func sealed(to recovery: PublicKey) throws -> Bytes {
    guard isValid else {
      throw ThumblatchError(.internal, "\(name.quoted) would give a backup that cannot be restored.")
    }
    return try Self.heading + "\(Self.version)\n".utf8
      + ECIES.encrypt(JSON.encode(self), to: recovery, variableIV: true)
  }

  /// The encrypted part of a backup's file.
  public static func message(in file: Bytes) throws(ThumblatchError) -> ECIES.Message {
    let line: ArraySlice<UInt8> = file.prefix(32).prefix { $0 != UInt8(ascii: "\n") }
    guard line.starts(with: heading),
      let found = Int(String(decoding: line.dropFirst(heading.count), as: UTF8.self))
    else {
      throw ThumblatchError(.invalidRequest, "This is not a thumblatch backup.")
    }
    guard found == version else {
      throw ThumblatchError(
        .invalidRequest,
        "The backup has format \(found), and this thumblatch reads \(version). Install a newer version.")
    }
    guard let message = ECIES.Message(parsing: Bytes(file.dropFirst(line.count + 1))) else {
      throw ThumblatchError(.cannotDecrypt, "The backup is cut short or damaged.")
    }
    return message
  }
}

extension Backup {
  /// Anyone can encrypt to a public key, so what a backup holds is checked like any other request.
  public init(decrypted plain: Bytes) throws(ThumblatchError) {
    let invalid = ThumblatchError(.invalidRequest, "The backup decrypts, but does not hold a valid item.")
    guard let backup = try? JSON.decode(Backup.self, from: plain), backup.isValid else { throw invalid }
    self = backup
  }

  private var isValid: Bool {
    let quorum: Quorum? = policy.quorum.flatMap { try? Quorum(count: $0.count, role: $0.role) }
    let checked = try? Policy(
      owner: policy.owner, proof: policy.proof, bind: policy.bind, reuse: policy.reuse, quorum: quorum,
      rateLimit: policy.rateLimit)
    let numbers: [Int] = versions.map(\.number)
    let times: [Int64] = versions.map(\.created) + [expires, traits.expiry?.time(from: 0)].compactMap { $0 }
    let fitsKind: Bool =
      switch kind {
      case .secret:
        versions.count == 1 && traits.use == nil && traits.rotateEvery == nil
          && versions.allSatisfy { $0.value.bytes.count <= Limits.dataBytes }
      case .key:
        (1...Limits.keyVersions).contains(versions.count) && traits.use != nil
          && versions.allSatisfy { (try? PrivateKey(parsing: $0.value)) != nil }
      case .login, .approvalKey, .challengeKey, .dpopKey, .managerKey: false
      }
    return fitsKind && checked == policy && traits.isExportable && numbers == Set(numbers).sorted()
      && numbers.allSatisfy { (1..<1 << 30).contains($0) } && times.allSatisfy { (0..<1 << 38).contains($0) }
      && (1..<1 << 38).contains(traits.rotateEvery ?? 1)
  }
}
