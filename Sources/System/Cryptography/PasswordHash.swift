import CArgon2
import ThumblatchModel

/// An Argon2id verifier in the PHC string format, which carries its own salt and costs.
public struct PasswordHash: Sendable, Equatable, Codable {
  public let encoded: String

  // OWASP's minimum for Argon2id: 19 MiB and two passes, which a small device can afford.
  private static let memoryKiB: UInt32 = 19 * 1024
  private static let passes: UInt32 = 2

  public init(encoded: String) { self.encoded = encoded }

  public init(of password: Secret) throws(CryptographyError) {
    let salt: Bytes = randomBytes(16)
    var text = [CChar](repeating: 0, count: 128)
    let result: Int32 = argon2id_hash_encoded(
      Self.passes, Self.memoryKiB, 1, password.bytes, password.bytes.count, salt, salt.count, 32, &text,
      text.count)
    guard result == ARGON2_OK.rawValue else { throw Self.failure(result) }
    encoded = String(decoding: text.prefix { $0 != 0 }.map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self)
  }

  public func matches(_ password: Secret) throws(CryptographyError) -> Bool {
    switch argon2id_verify(encoded, password.bytes, password.bytes.count) {
    case ARGON2_OK.rawValue: true
    case ARGON2_VERIFY_MISMATCH.rawValue: false
    case let result: throw Self.failure(result)
    }
  }

  private static func failure(_ result: Int32) -> CryptographyError {
    CryptographyError("run Argon2id: \(String(cString: argon2_error_message(result)))")
  }

  public init(from decoder: any Decoder) throws { encoded = try String(from: decoder) }
  public func encode(to encoder: any Encoder) throws { try encoded.encode(to: encoder) }
}
