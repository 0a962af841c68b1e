import Cryptography
import FoundationEssentials
import ThumblatchModel

/// The device key's statement of which entries its log held at one moment. It is an export's last line.
public struct AuditSeal: Codable, Sendable, Equatable {
  /// Format 2 may hold blanked entries. A log that has none is sealed as 1, which older verifiers read.
  public static let version: Int = 2

  /// The format of the seal and of the entries before it. No entry has a member of this name.
  public let seal: Int
  public let device: String
  /// The entries before this one had made way for newer ones.
  public let first: Int64
  public let last: Int64
  /// Of the entry `last`.
  public let hash: String
  public let time: String
  /// DER.
  public private(set) var signature: Data = Data()

  /// `sign` takes a SHA-256 digest.
  public init(
    device: String, first: Int64, head: AuditHead, time: String, hasBlanks: Bool,
    sign: (Bytes) throws -> Bytes
  )
    rethrows
  {
    (seal, self.device, self.first, last, hash, self.time) = (
      hasBlanks ? 2 : 1, device, first, head.sequence, head.hash, time
    )
    signature = Data(try sign(sha256(signedBytes)))
  }

  public var signedBytes: Bytes {
    Bytes(framing: ["thumblatch/v\(seal)/audit-seal", device, String(first), String(last), hash, time])
  }
}
