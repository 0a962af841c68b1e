import Cryptography
import EventLoop
import HTTP
import ThumblatchModel

/// The request that a DPoP proof (RFC 9449) is made for.
public struct DPoPTarget: Sendable {
  fileprivate let method: String
  /// Without its query and fragment.
  let url: String
  var nonce: String?

  private static let longest: Int = 4096

  public init(method: String, url: String, nonce: String? = nil) throws(ThumblatchError) {
    guard (1...32).contains(method.utf8.count),
      method.allSatisfy({ $0.isASCII && ($0.isLetter || $0 == "-") })
    else {
      throw ThumblatchError(.invalidRequest, "\(method.quoted) is not an HTTP method, such as GET.")
    }
    let bare = String(url.unicodeScalars.prefix { $0 != "?" && $0 != "#" })
    guard bare.isWebAddress, bare.utf8.count <= Self.longest else {
      throw ThumblatchError(
        .invalidRequest,
        "\(bare.quoted) is not a whole http or https URL of at most \(Self.longest) characters, as it will be sent."
      )
    }
    guard nonce.map(Self.isNonce) ?? true else {
      throw ThumblatchError(.invalidRequest, "The nonce is not the value of a DPoP-Nonce header.")
    }
    (self.method, self.url, self.nonce) = (method.uppercased(), bare, nonce)
  }

  static func isNonce(_ text: String) -> Bool {
    text.isVisibleASCII && text.utf8.count <= longest && !text.contains { $0 == "\"" || $0 == "\\" }
  }
}

extension ProofSigner {
  private struct Claims: Encodable {
    let jti: String
    let htm: String
    let htu: String
    let iat: Int64
    let ath: String?
    let nonce: String?
  }

  /// The value of a `DPoP` header. `access` is the token that the request carries, if any.
  @ServiceActor
  func proof(for target: DPoPTarget, access: Secret?, at now: Int64) async throws -> String {
    let header = Bytes(#"{"typ":"dpop+jwt","alg":"ES256","jwk":\#(publicKey.jwk)}"#.utf8)
    let claims = Claims(
      jti: randomBytes(16).base64URL, htm: target.method, htu: target.url, iat: now,
      ath: access.map { sha256($0.bytes).base64URL }, nonce: target.nonce)
    let signed: String = "\(header.base64URL).\(try JSON.encode(claims).base64URL)"
    return "\(signed).\(try await sign(sha256(Bytes(signed.utf8))).base64URL)"
  }
}

extension String {
  var isWebAddress: Bool {
    isVisibleASCII && ["https://", "http://"].contains { hasPrefix($0) && self != $0 }
  }
}
