import Configuration
import Cryptography
import HTTP
import ThumblatchModel

/// A request for an authorization code, with PKCE (RFC 7636).
public struct CodeGrant: Sendable {
  /// The provider's sign-in page.
  public let url: String
  public let state: Secret
  fileprivate let redirectURI: String
  fileprivate let verifier: Secret
  /// Nil if the scope asks for no ID token.
  fileprivate let nonce: String?
}

/// The address to which the provider sent the browser back. Nothing in it has been checked.
public struct Redirect: Sendable {
  public let state: Secret
  fileprivate let fields: [String: String]

  public init(_ url: String) throws(ThumblatchError) {
    guard let fields = Form.query(of: url.trimmed), let state = fields["state"] else {
      throw ThumblatchError(
        .invalidRequest,
        "That is not a provider's redirect: its query must be well formed, have a state, and repeat nothing.")
    }
    (self.fields, self.state) = (fields, Secret(text: state))
  }
}

extension OIDCBackend {
  public func startCodeGrant(at provider: Provider, redirectURI: String, signer: ProofSigner?) throws
    -> CodeGrant
  {
    guard redirectURI.isVisibleASCII, redirectURI.utf8.count <= 2048, redirectURI.contains(":"),
      !redirectURI.contains("#")
    else {
      throw ThumblatchError(
        .invalidRequest, "The redirect URI \(redirectURI.quoted) must be a whole URI without a fragment.")
    }
    let page: String = try provider.endpoint(.authorization)
    let (state, verifier) = (randomBytes(32).base64URL, Secret(text: randomBytes(32).base64URL))
    let nonce: String? = provider.scopes.contains("openid") ? randomBytes(32).base64URL : nil
    let fields: [String: String?] = [
      "response_type": "code", "client_id": settings.clientID, "redirect_uri": redirectURI, "state": state,
      "nonce": nonce, "dpop_jkt": signer.map { sha256(Bytes($0.publicKey.jwk.utf8)).base64URL },
      "prompt": Form.query(of: page)?["prompt"] == nil ? provider.prompt : nil,
    ]
    let query: String = Form.encode(fields.merging(provider.authorizationFields(verifier: verifier)) { $1 })
    return CodeGrant(
      url: page + (page.contains("?") ? "&" : "?") + query, state: Secret(text: state),
      redirectURI: redirectURI,
      verifier: verifier, nonce: nonce)
  }

  /// Takes the redirect that has the grant's `state`.
  public func finish(_ grant: CodeGrant, with redirect: Redirect, at provider: Provider, signer: ProofSigner?)
    async throws -> SignIn
  {
    let issuer: String? = redirect.fields["iss"]
    guard issuer == provider.issuer || (issuer == nil && !provider.namesIssuerInRedirects) else {
      throw ThumblatchError(.untrustedServer, "The redirect does not come from the backend's issuer.")
    }
    if let error = redirect.fields["error"] {
      if ThumblatchError.denials.contains(error) { throw ThumblatchError.signInDenied }
      let words: String = redirect.fields["error_description"].map { " It says: \($0.quoted)" } ?? ""
      throw ThumblatchError(.serverError, "The provider ended the sign-in with \(error.quoted).\(words)")
    }
    guard let code = redirect.fields["code"] else {
      throw ThumblatchError(.serverError, "The provider's redirect has no code.")
    }
    let fields: [String: String?] = [
      "grant_type": "authorization_code", "code": code, "redirect_uri": grant.redirectURI,
      "code_verifier": grant.verifier.text,
    ]
    switch try await exchange(
      fields, hiding: grant.verifier, nonce: grant.nonce, at: provider, signer: signer)
    {
    case .signedIn(let signIn): return signIn
    case .refused(_, let error), .unanswered(let error): throw error
    }
  }
}
