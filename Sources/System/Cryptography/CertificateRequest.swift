import COpenSSL
import ThumblatchModel

/// A PKCS#10 request for a key whose private half signs elsewhere.
public final class CertificateRequest {
  public typealias Attribute = (type: String, value: String)

  public let bytesToSign: Bytes
  private let request: OpaquePointer
  private let key: PublicKey

  /// `alternativeNames` is a list as OpenSSL's `subjectAltName` takes it.
  public init(for key: PublicKey, subject: [Attribute], alternativeNames: String?) throws {
    let doing: String = "make a certificate request"
    let request: OpaquePointer = try check(X509_REQ_new(), doing)
    do {
      let handle = try KeyHandle(key)
      defer { withExtendedLifetime(handle) {} }
      try check(X509_REQ_set_pubkey(request, handle.key), doing)
      for (type, value) in subject {
        let name: OpaquePointer? = X509_REQ_get_subject_name(request)
        guard X509_NAME_add_entry_by_txt(name, type, MBSTRING_UTF8, value, -1, -1, 0) == 1 else {
          throw Self.refusal("put \("\(type)=\(value)".quoted) in the subject", "/C=NG/O=Example/CN=Ana")
        }
      }
      if let alternativeNames, openssl_request_alternative_names(request, alternativeNames) != 1 {
        throw Self.refusal(
          "use the alternative names \(alternativeNames.quoted)", "DNS:example.com,IP:192.0.2.1")
      }
      bytesToSign = try encodeDER { i2d_re_X509_REQ_tbs(request, $0) }
    } catch {
      X509_REQ_free(request)
      throw error
    }
    (self.request, self.key) = (request, key)
  }

  deinit { X509_REQ_free(request) }

  /// Reads `/O=Example/CN=Ana`, in which a backslash protects the next character, or a bare common name.
  public static func attributes(ofSubject given: String) throws(ThumblatchError) -> [Attribute] {
    let text: String = try given.checked(as: "subject", limit: Limits.purposeCharacters)
    guard text.hasPrefix("/") || text.contains("=") else { return [("CN", text)] }
    var (parts, isProtected): ([String], Bool) = ([""], false)
    for character in text {
      if character == "/", !isProtected {
        parts.append("")
      } else if character != "\\" || isProtected {
        parts[parts.count - 1].append(character)
      }
      isProtected = character == "\\" && !isProtected
    }
    let pairs: [[Substring]] = parts.filter { !$0.isEmpty }.map { $0.split(separator: "=", maxSplits: 1) }
    // With commas, OpenSSL prints the parts in one order and RFC 4514 in the other, so that form is not guessed at.
    guard text.hasPrefix("/"), !pairs.isEmpty, pairs.allSatisfy({ $0.count == 2 }) else {
      throw ThumblatchError(
        .invalidRequest, "The subject \(text.quoted) is not in the form /C=NG/O=Example/CN=Ana.")
    }
    return pairs.map { ($0[0].trimmed, $0[1].trimmed) }
  }

  /// The finished request, given the DER signature of `bytesToSign`.
  public func pem(signature: Bytes) throws -> String {
    guard key.verifies(signature, of: bytesToSign) else {
      throw ThumblatchError(.badSignature, "The key was replaced in the meantime. Try again.", action: .retry)
    }
    try check(openssl_request_set_signature(request, signature, Int32(signature.count)), "sign a request")
    let text: Bytes = Bytes(try encodeDER { i2d_X509_REQ(request, $0) }.base64.utf8)
    let lines: [String] = stride(from: 0, to: text.count, by: 64).map {
      String(decoding: text[$0...].prefix(64), as: UTF8.self) + "\n"
    }
    return "-----BEGIN CERTIFICATE REQUEST-----\n\(lines.joined())-----END CERTIFICATE REQUEST-----\n"
  }

  private static func refusal(_ doing: String, _ example: String) -> ThumblatchError {
    ThumblatchError(.invalidRequest, "OpenSSL \(CryptographyError(doing)). An example is \(example).")
  }
}
