import Configuration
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
  }

  let issuer: String
  let scopes: [String]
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
        "The provider calls its issuer \(document.issuer.quoted), which is not the backend's url.")
    }
    self.settings = settings
    issuer = document.issuer
    let offered: [String] = document.scopesSupported?.value ?? []
    scopes =
      settings.scope?.split(separator: " ").map(String.init)
      ?? ["openid"] + ["email", "offline_access"].filter(offered.contains)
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
