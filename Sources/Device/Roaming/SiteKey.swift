import BackendWire
import Cryptography
import ThumblatchModel

/// The secret that admits a device to a site's fingers and PINs: `thumblatch-site-key-1.SECRET.CHECK`.
///
/// The administrator keeps it. A device is shown it once, and stores only the public half.
public struct SiteKey: Sendable {
  private static let form: CodeForm = CodeForm(
    called: "site key", prefix: "thumblatch-site-key-", format: 1, partBytes: [32, 4],
    madeBy: "thumblatch site-key create")

  let keys: KeySeed

  public init() { keys = KeySeed() }

  /// The check finds a mistyped key, which the first device of a site has nothing else to compare with.
  public init(parsing given: String) throws(ThumblatchError) {
    let parts: [Bytes] = try Self.form.parts(of: given)
    keys = KeySeed(secret: Secret(parts[0]))
    guard parts[1] == check else {
      throw ThumblatchError(.invalidRequest, "The site key has a mistake in it. Copy it again.")
    }
  }

  public var text: Secret { Self.form.text(of: [keys.secret.bytes, check]) }

  private var check: Bytes { Bytes(keys.derived("check").bytes.prefix(4)) }
}

/// The secret from which a site, or one of its devices, derives a key that signs and another that decrypts.
struct KeySeed: Codable, Equatable, Sendable {
  struct PublicKeys: Codable, Equatable, Sendable {
    let signing: PublicKey
    let decrypting: PublicKey
  }

  var secret: Secret = .random()

  func publicKeys() throws -> PublicKeys {
    try PublicKeys(signing: key(for: "signing").publicKey(), decrypting: key(for: "decrypting").publicKey())
  }

  func sign(_ message: Bytes) throws -> Secret {
    Secret(try key(for: "signing").sign(digest: sha256(message)))
  }

  /// Nil if it was not wrapped to this seed's key.
  func unwrap(_ wrapped: Secret?) -> GroupKey? {
    guard let message = wrapped.flatMap({ ECIES.Message(parsing: $0.bytes) }),
      let shared = try? key(for: "decrypting").sharedSecret(with: message.ephemeral)
    else { return nil }
    return message.open(sharedSecret: shared, variableIV: true).map { GroupKey(secret: Secret($0)) }
  }

  fileprivate func derived(_ purpose: String) -> Secret {
    Secret(hmacSHA256(key: secret, Bytes("thumblatch/v1/site-\(purpose)".utf8)))
  }

  private func key(for purpose: String) throws -> PrivateKey { try PrivateKey(scalar: derived(purpose)) }
}
