import Cryptography
import ThumblatchModel

/// Whose account signed in, from an ID token or the userinfo endpoint.
public struct Identity: Decodable, Sendable {
  /// The names of a login's notes.
  public static let subjectNote: String = "subject"
  static let claimsNote: String = "claims"

  /// The payload of the ID token, as the provider wrote it. Nil if this is from the userinfo endpoint.
  private(set) var claims: String?
  /// What tells the provider's accounts apart. Two of them may have the same `name`.
  public let subject: String
  private let email: String?
  /// The provider has not checked the address, so anyone may have typed it.
  private let isUnverified: Bool
  private let username: String?

  private enum CodingKeys: String, CodingKey {
    case sub, email, emailVerified, preferredUsername, upn
    case cognitoUsername = "cognito:username"
  }

  public init(from decoder: any Decoder) throws {
    let claims = try decoder.container(keyedBy: CodingKeys.self)
    func text(_ key: CodingKeys) -> String? {
      (try? claims.decode(String.self, forKey: key)).flatMap { $0.trimmed.isEmpty ? nil : $0 }
    }
    // Some providers write the flag as a string.
    isUnverified =
      (try? claims.decode(Bool.self, forKey: .emailVerified)) == false || text(.emailVerified) == "false"
    subject = try claims.decode(String.self, forKey: .sub)
    (email, username) = (text(.email), text(.preferredUsername) ?? text(.upn) ?? text(.cognitoUsername))
  }

  /// A subject may be of any length.
  var subjectDigest: String { sha256(Bytes(subject.utf8)).hex }

  /// It has more than a subject.
  var isNamed: Bool { email ?? username != nil }

  /// Short and printable, for a prompt. Whatever else could pass for a checked email address says what it is.
  public var name: String {
    func shown(_ text: String) -> String { String(text.quoted.unicodeScalars.dropFirst().dropLast()) }
    func marked(_ text: String, as kind: String) -> String {
      let hasAtSign: Bool = text.unicodeScalars.contains { "@\u{fe6b}\u{ff20}".unicodeScalars.contains($0) }
      return hasAtSign ? "\(shown(text)) (\(kind))" : shown(text)
    }
    if let email, !isUnverified { return shown(email) }
    return username.map { marked($0, as: "username") } ?? email.map { "\(shown($0)) (unverified)" }
      ?? marked(subject, as: "subject")
  }

  /// Only ASCII letters match in either case. Unicode's rules would take the Kelvin sign for a K.
  public func isCalled(_ expected: String) -> Bool {
    func folded(_ text: String) -> Bytes {
      text.utf8.map { (UInt8(ascii: "A")...UInt8(ascii: "Z")).contains($0) ? $0 | 0x20 : $0 }
    }
    return folded(name) == folded(expected)
  }

  /// Checks an ID token that came straight from the token endpoint. There, TLS vouches for it in place of its
  /// signature (OpenID Connect Core, 3.1.3.7).
  init(idToken: Secret, issuer: String, client: String, nonce: String?, now: Int64) throws(ThumblatchError) {
    func refusal(_ fault: String) -> ThumblatchError {
      ThumblatchError(.serverError, "The provider's ID token \(fault).")
    }
    let parts: [Substring] = idToken.text.split(separator: ".", omittingEmptySubsequences: false)
    guard parts.count == 3, let payload = Bytes(base64: String(parts[1])) else {
      throw refusal("is not a signed JWT")
    }
    let terms: IDTokenTerms
    do {
      terms = try JSON.decode(from: payload, keys: .snakeCase)
      self = try JSON.decode(from: payload, keys: .snakeCase)
    } catch {
      throw refusal(error.description)
    }
    claims = String(decoding: payload, as: UTF8.self)
    // Google may leave the scheme out.
    guard [terms.iss, "https://" + terms.iss].contains(issuer) else {
      throw refusal("is from another issuer")
    }
    guard terms.aud.clients.contains(client), terms.azp ?? client == client else {
      throw refusal("is for another client")
    }
    guard Double(now) < terms.exp + IDTokenTerms.leeway else { throw refusal("has expired") }
    guard nonce == nil || terms.nonce == nonce else { throw refusal("lacks the nonce of this sign-in") }
    guard !subject.isEmpty else { throw refusal("has no subject") }
  }
}

private struct IDTokenTerms: Decodable {
  /// One name, or a list.
  struct Audience: Decodable {
    let clients: [String]

    init(from decoder: any Decoder) throws {
      clients = try (try? [String(from: decoder)]) ?? [String](from: decoder)
    }
  }

  /// Seconds by which two of the provider's clocks may differ.
  static let leeway: Double = 60

  let iss: String
  let aud: Audience
  let azp: String?
  let exp: Double
  let nonce: String?
}
