import Cryptography
import FoundationEssentials
import ThumblatchModel

/// The device key's statement that an operator or an app was erased. The device keeps no copy.
public struct ErasureReceipt: Codable, Sendable, Equatable {
  public static let version: Int = 1

  public enum Kind: String, Keyword {
    case `operator`, app
  }

  /// The format.
  public private(set) var erasure: Int = Self.version
  public let device: String
  public let kind: Kind
  /// As the log has it: the operator's opaque id, or the Unix user's number.
  public let subject: String
  public let name: String
  public let time: String
  public let clockTrusted: Bool
  public let fingersDestroyed: Int
  public let itemsDestroyed: Int
  public var fingersLeftOnReader: Int = 0
  /// The number and hash of the log's entry for the erasure.
  public let entry: Int64
  public let hash: String
  /// DER.
  public var signature: Data = Data()

  public init(
    device: String, kind: Kind, subject: String, name: String, time: String, clockTrusted: Bool,
    fingersDestroyed: Int, itemsDestroyed: Int, entry: AuditHead
  ) {
    (self.device, self.kind, self.subject, self.name) = (device, kind, subject, name)
    (self.time, self.clockTrusted, self.entry, hash) = (time, clockTrusted, entry.sequence, entry.hash)
    (self.fingersDestroyed, self.itemsDestroyed) = (fingersDestroyed, itemsDestroyed)
  }

  public var signedBytes: Bytes {
    Bytes(framing: [
      "thumblatch/v1/erasure-receipt", device, kind.rawValue, subject, name, time, String(clockTrusted),
      String(fingersDestroyed), String(itemsDestroyed), String(fingersLeftOnReader), String(entry), hash,
    ])
  }

  /// Reads a receipt that `key` signed, and that has nothing in it besides.
  public init(verifying file: String, key: PublicKey) throws {
    struct Format: Decodable { let erasure: Int }
    let text = Bytes(file.utf8)
    guard let format = try? JSON.decode(Format.self, from: text).erasure else {
      throw ThumblatchError(.invalidRequest, "This is not an erasure receipt, as JSON.")
    }
    guard format <= Self.version else {
      throw ThumblatchError(
        .invalidRequest,
        "The receipt has format \(format), and this thumblatch reads up to \(Self.version). Install a newer version."
      )
    }
    guard format == Self.version, let receipt = try? JSON.decode(Self.self, from: text, keys: .snakeCase),
      try ExportLine.memberCount(in: text) == ExportLine.memberCount(in: JSON.encode(receipt)),
      key.verifies(Bytes(receipt.signature), of: receipt.signedBytes)
    else {
      throw AuditFault(
        .badSeal,
        "The receipt was not signed with this key: the key is another device's, or the receipt was edited.")
    }
    self = receipt
  }
}
