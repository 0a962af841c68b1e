import HTTP

/// Tells a token endpoint's last word on a refresh token from a fault that a new sign-in would not mend.
///
/// Providers have many codes for a dead token, so every refusal counts unless it is known to mean something else.
extension Answer {
  /// Parts of the codes of a server that is busy or broken.
  private static let passingCodes: [String] = [
    "temporar", "unavailable", "server_error", "internal", "unexpected", "unknown_error", "timeout",
    "slow_down",
    "too_many", "rate_limit", "throttl", "conflict",
  ]

  /// Descriptions of passing faults that come under a refusal's code: Entra's brake on repeated requests, a Keycloak
  /// realm that is switched off or behind a misconfigured proxy, and Zitadel's own failures.
  private static let passingDescriptions: [String] = [
    "AADSTS50196", "Realm not enabled", "HTTPS required", "Errors.Internal",
  ]

  /// The client's settings or the request are at fault. Once that is mended, the token works again.
  private static let clientCodes: Set<String> = [
    "invalid_client", "unauthorized_client", "unsupported_grant_type", "invalid_dpop_proof", "use_dpop_nonce",
    "bad_json", "invalid_resource", "invalid_target", "disabled_client", "deleted_client",
  ]

  /// No gateway sends these, so they need no description beside them.
  private static let certainCodes: Set<String> = [
    "invalid_grant", "invalid_token", "expired_token", "interaction_required", "login_required",
    "consent_required", "mfa_required",
  ]

  /// Whether the same request may succeed later. `code` is the reply's error code, as the dialect reads it.
  func isPassingFault(code: String?) -> Bool {
    status >= 500 || [408, 409, 429].contains(status) || isFromIntermediary
      || Self.passingCodes.contains { code?.lowercased().contains($0) == true }
      || Self.passingDescriptions.contains { errorDescription?.contains($0) == true }
  }

  /// Where the request named a scope, a complaint about that is about the client's settings. Where it named none, the
  /// scope is the login's own.
  func refusesRefreshForGood(code: String?, sentScope: Bool = false) -> Bool {
    guard let code = code?.lowercased().replacing(" ", with: "_"), [200, 400, 401, 403].contains(status),
      response.retryAfter == nil, !isPassingFault(code: code), !Self.clientCodes.contains(code)
    else { return false }
    let blamesScope: Bool =
      code == "invalid_scope" || (code == "invalid_request" && errorDescription?.contains("scope") == true)
    guard !(sentScope && blamesScope) else { return false }
    // A gateway's JSON names its status, such as "Forbidden", and lacks OAuth's description.
    return Self.certainCodes.contains(code) || errorDescription != nil
      || (status == 400 && code != "bad_request")
  }
}
