import Cryptography
import HTTPServer
import ThumblatchModel

/// What a client shows as `Authorization: Bearer …`.
public struct BridgeToken: Sendable, Equatable {
  private static let shortest: Int = 32

  public let secret: Secret

  public init(_ given: Secret, from path: String) throws(ThumblatchError) {
    secret = Secret(text: given.text.trimmed)
    guard secret.bytes.count >= Self.shortest, secret.bytes.allSatisfy({ (0x21...0x7E).contains($0) }) else {
      throw ThumblatchError(
        .invalidRequest,
        "The token in \(path.quoted) must be one line of at least \(Self.shortest) ASCII characters with no space. "
          + "Remove the file to have one made.")
    }
  }

  private init(secret: Secret) { self.secret = secret }

  public static func random() -> BridgeToken { BridgeToken(secret: Secret(text: randomBytes(32).hex)) }

  func isShown(in request: Request) -> Bool {
    let words: [Substring] = (request.headers["authorization"] ?? "").split(separator: " ")
    guard words.count == 2, words[0].lowercased() == "bearer" else { return false }
    return Secret(Bytes(words[1].utf8)) == secret
  }
}
