import HTTP
import Testing
import ThumblatchModel

@testable import BackendClients

private func answer(_ status: Int, _ body: String, _ headers: [String: String] = [:]) -> Answer {
  Answer(HTTPResponse(status: status, headers: headers, body: Bytes(body.utf8)), hiding: [])
}

private func oauth(_ code: String, _ description: String? = nil) -> String {
  description.map { #"{"error":"\#(code)","error_description":"\#($0)"}"# } ?? #"{"error":"\#(code)"}"#
}

/// Which answers to a refresh end a login.
struct RefreshRefusalTests {
  static let refusals: [(Int, String)] = [
    (400, oauth("invalid_grant")), (403, oauth("invalid_grant")), (200, oauth("invalid_grant")),
    (400, oauth("interaction_required", "AADSTS50076: You must use multi-factor authentication.")),
    (400, oauth("consent_required")), (401, oauth("login_required")),
    (403, oauth("mfa_required", "Multifactor authentication required")),
    (403, oauth("unauthorized", "user is blocked")),
    (400, oauth("invalid_request", "Errors.OIDCSession.RefreshTokenInvalid")),
    (
      400, oauth("invalid_request", "Refresh token is invalid or has already been claimed by another client.")
    ),
    (400, oauth("invalid_scope", "Client no longer has requested consent from user")),
    (400, oauth("a_code_of_next_year")), (400, oauth("Token Expired")),
  ]

  static let passing: [(Int, String)] = [
    (400, oauth("invalid_grant", "AADSTS50196: The server terminated an operation because of a loop.")),
    (400, oauth("temporarily_unavailable", "Try again")), (400, oauth("server_error")),
    (400, oauth("invalid_request", "Errors.Internal")), (403, oauth("access_denied", "Realm not enabled")),
    (403, oauth("invalid_request", "HTTPS required")), (403, oauth("rate_limit_exceeded", "Quota")),
    (429, oauth("invalid_grant")), (500, oauth("invalid_grant")), (404, oauth("not_found", "No such realm")),
    (401, oauth("invalid_client", "Wrong secret")), (400, oauth("unauthorized_client", "Client disabled")),
    (400, oauth("invalid_dpop_proof", "Too old")), (400, oauth("use_dpop_nonce")),
    (400, oauth("Bad Request")), (401, oauth("unauthorized")), (403, oauth("Forbidden")),
    (407, oauth("access_denied", "Sign in at the proxy")), (403, "<html>invalid_grant"),
    (403, #"{"message":"Forbidden"}"#), (400, #"{"error":{"code":400}}"#),
  ]

  @Test(arguments: refusals) func aProvidersRefusalCountsInAnyWords(status: Int, body: String) {
    let refusal: Answer = answer(status, body)
    #expect(refusal.refusesRefreshForGood(code: refusal.oauthError))
    #expect(!answer(status, body, ["retry-after": "5"]).refusesRefreshForGood(code: refusal.oauthError))
  }

  @Test(arguments: passing) func aFaultOrAGatewaysAnswerDoesNot(status: Int, body: String) {
    let fault: Answer = answer(status, body)
    #expect(!fault.refusesRefreshForGood(code: fault.oauthError))
  }

  @Test(
    arguments: [
      (401, "", [:], true), (401, "", ["www-authenticate": "Bearer"], true),
      (401, #"{"detail":"No"}"#, ["www-authenticate": #"Basic realm="api""#], true),
      (403, #"{"statusCode":403,"message":"Refresh token expired"}"#, [:], true),
      (400, #"{"code":"INVALID_REFRESH_TOKEN"}"#, [:], true), (400, oauth("invalid_grant"), [:], true),
      (401, "", ["www-authenticate": "Negotiate, NTLM"], false), (401, "{}", ["retry-after": "5"], false),
      (401, "\u{feff}\n<!DOCTYPE html>", [:], false), (403, #"{"message":"Invalid CSRF token"}"#, [:], false),
      (500, #"{"message":"Refresh token invalid"}"#, [:], false),
    ] as [(Int, String, [String: String], Bool)])
  func theDialectsWithWrappedReplies(status: Int, body: String, headers: [String: String], endsLogin: Bool) {
    #expect(((try? answer(status, body, headers).requireLiveLogin(endedBy: [404])) == nil) == endsLogin)
  }
}
