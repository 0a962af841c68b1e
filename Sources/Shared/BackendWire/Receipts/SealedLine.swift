import Cryptography
import ThumblatchModel

/// A line of a reset's file that only the payment's backend can read. Inside it is a line of version 1.
public struct SealedLine: Codable, Sendable {
  public static let version: Int = 2

  public let version: Int
  /// The name of the backend's section, which tells a person where to take the file.
  public let backend: String
  /// The `receiptKeyName` of the key that opens it.
  public let key: String
  private let sealed: Base64URL

  public init(_ line: Bytes, for backend: String, key: PublicKey) throws {
    (version, self.backend, self.key) = (Self.version, backend, key.receiptKeyName)
    sealed = Base64URL(try ECIES.encrypt(line, to: key, variableIV: true))
  }

  /// Nil if it is damaged, or is for another key.
  public func opened(with key: PrivateKey) -> Bytes? { key.open(sealed) }
}
