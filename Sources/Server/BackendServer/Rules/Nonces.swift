import Cryptography
import ThumblatchModel

/// The nonces of the device protocol and the challenges of administrators' passkeys: `expiry ‖ random ‖ HMAC`.
///
/// Anyone may ask for one, so nothing is stored until a right signature spends it.
struct Nonces: Sendable {
  private static let lifetime: Duration = .seconds(300)
  private static let label: String = "thumblatch/v1/device-nonce"
  private static let bodyBytes: Int = 24

  private let key: Secret

  init(database: BackendDatabase) throws {
    key = try database.transaction { try $0.secrets.named(Self.label, or: .random()) }
  }

  /// It can be spent only with the same `context`.
  func make(at now: Moment, context: Bytes = []) -> String {
    let body: Bytes = Bytes(bigEndian: (now + Self.lifetime).unixMilliseconds) + randomBytes(16)
    return (body + hmacSHA256(key: key, body + context)).base64URL
  }

  /// Returns when the nonce was made.
  func spend(_ nonce: String, context: Bytes = [], in store: Store, at now: Moment) throws -> Moment {
    let bytes: Bytes = Bytes(base64: nonce) ?? []
    let body = Bytes(bytes.prefix(Self.bodyBytes))
    let expires = Moment(unixMilliseconds: body.prefix(8).reduce(0) { $0 << 8 | Int64($1) })
    guard body.count == Self.bodyBytes,
      Secret(hmacSHA256(key: key, body + context)) == Secret(Bytes(bytes.dropFirst(Self.bodyBytes))),
      now < expires,
      try store.secrets.spendNonce(body, expires: expires)
    else { throw Refusal(.invalidChallenge, "The nonce is unknown, used or expired. Fetch a new one.") }
    return expires + (.zero - Self.lifetime)
  }
}
