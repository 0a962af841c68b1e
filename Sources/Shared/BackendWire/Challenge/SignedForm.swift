import Cryptography
import ThumblatchModel

/// Which bytes a key signs for a challenge: the `signed_bytes` setting, on which both sides must agree.
public enum SignedForm: String, Keyword {
  /// The challenge as it was received.
  case utf8
  /// Its SHA-256, so that it is hashed twice.
  case utf8SHA256 = "utf8-sha256"
  /// The bytes that it encodes.
  case base64

  /// The challenge that a server sends for `text`.
  public func challenge(for text: String) -> String { self == .base64 ? Bytes(text.utf8).base64 : text }

  /// What ECDSA with SHA-256 is applied to, for a challenge that says `content`.
  public func message(for content: Bytes) -> Bytes { self == .utf8SHA256 ? sha256(content) : content }

  /// What a challenge says. Nil if it should be base64 and is not.
  func content(of challenge: String) -> Bytes? {
    self == .base64 ? Bytes(base64: challenge) : Bytes(challenge.utf8)
  }
}
