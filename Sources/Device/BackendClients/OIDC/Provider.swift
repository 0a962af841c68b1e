import Configuration
import Cryptography
import ThumblatchModel

/// An OpenID provider, as its discovery document and the backend's settings describe it.
public struct Provider: Sendable {
  private struct Document: Decodable {
    let issuer: String
    let authorizationEndpoint: Lenient<String>?
    let deviceAuthorizationEndpoint: Lenient<String>?
    let tokenEndpoint: Lenient<String>?
    let revocationEndpoint: Lenient<String>?
    let userinfoEndpoint: Lenient<String>?
    let scopesSupported: Lenient<[String]>?
    let dpopSigningAlgValuesSupported: Lenient<[String]>?
    let authorizationResponseIssParameterSupported: Lenient<Bool>?
    let codeChallengeMethodsSupported: Lenient<[String]>?
    let promptValuesSupported: Lenient<[String]>?
    /// Only Microsoft Entra has it.
    let cloudInstanceName: Lenient<String>?
  }

  let issuer: String
  let scopes: [String]
  /// Entra chooses a token's API by the scope, also in a refresh. Others refuse a scope that they did not grant whole.
  let wantsScopeInRefresh: Bool
  /// What its sign-in page is asked to show.
  let prompt: String
  /// It says that its redirects name their issuer (RFC 9207).
  let namesIssuerInRedirects: Bool
  /// Whether a new login gets a DPoP key.
  public let usesDPoP: Bool
  private let discovered: [BackendSettings.Call: String?]
  private let settings: BackendSettings

  init(_ answer: Answer, settings: BackendSettings) throws(ThumblatchError) {
    let document: Document = try answer.result()
    guard [settings.url, settings.url + "/"].contains(document.issuer) else {
      throw ThumblatchError(
        .untrustedServer,
        "The provider calls its issuer \(document.issuer.quoted), which is not the backend's url. "
          + "The url must be one issuer's, and path.discovery can name a document that is elsewhere.")
    }
    self.settings = settings
    issuer = document.issuer
    let offered: [String] = document.scopesSupported?.value ?? []
    let isEntra: Bool = document.cloudInstanceName != nil
    // An Entra account that has no mailbox is named only under `profile`.
    let wanted: [String] = ["email", "offline_access"] + (isEntra ? ["profile"] : [])
    scopes =
      settings.scope?.split(separator: " ").map(String.init) ?? ["openid"] + wanted.filter(offered.contains)
    wantsScopeInRefresh = isEntra
    // A shared browser may still hold the last person's session, hence `login`. Strict providers grant offline access
    // only with `consent` too, while Microsoft's refuse a list. Few say which values they take, but the strict ones
    // list their PKCE methods, and Microsoft's do not.
    let takesConsent: Bool =
      document.promptValuesSupported?.value?.contains("consent")
      ?? (document.codeChallengeMethodsSupported != nil)
    prompt = scopes.contains("offline_access") && takesConsent && !isEntra ? "login consent" : "login"
    namesIssuerInRedirects = document.authorizationResponseIssParameterSupported?.value == true
    usesDPoP =
      switch settings.dpop {
      case .off: false
      case .auto: document.dpopSigningAlgValuesSupported?.value?.contains("ES256") == true
      case .required: true
      }
    discovered = [
      .authorization: document.authorizationEndpoint?.value,
      .deviceAuthorization: document.deviceAuthorizationEndpoint?.value,
      .token: document.tokenEndpoint?.value,
      .revocation: document.revocationEndpoint?.value,
      .userinfo: document.userinfoEndpoint?.value,
    ]
    _ = try endpoint(.token)
  }

  /// What both grants ask for. The `verifier` comes again with the request for tokens (PKCE, RFC 7636).
  func authorizationFields(verifier: Secret) -> [String: String?] {
    [
      "scope": scopes.joined(separator: " "), "audience": settings.audience,
      "code_challenge": sha256(verifier.bytes).base64URL, "code_challenge_method": "S256",
    ]
  }

  func has(_ call: BackendSettings.Call) -> Bool {
    settings.address(of: call) ?? discovered[call] ?? nil != nil
  }

  func endpoint(_ call: BackendSettings.Call) throws(ThumblatchError) -> String {
    if let configured = settings.address(of: call) { return configured }
    guard let url = discovered[call] ?? nil else {
      throw ThumblatchError(
        .serverError,
        "The provider names no \(call.rawValue) endpoint. If it has one, set path.\(call.rawValue).")
    }
    guard settings.mayContact(url) else {
      throw ThumblatchError(
        .untrustedServer,
        "The provider's \(call.rawValue) endpoint \(url.quoted) is not a plain https address.")
    }
    return url
  }
}
