import BackendWire
import HTTPServer
import ThumblatchModel

/// A request that is turned down, as its sender will read it.
struct Refusal: Error {
  /// Clients refresh their token after a 401, so only a failed sign-in or a bad token gets that status.
  /// A wrong PIN is the exception, because the `webauthn` dialect requires it.
  enum Code: String, CaseIterable {
    case invalidRequest = "INVALID_REQUEST"
    case invalidChallenge = "INVALID_CHALLENGE"
    case pushAddressRefused = "PUSH_ADDRESS_REFUSED"
    case authenticationFailed = "AUTHENTICATION_FAILED"
    case tokenInvalid = "TOKEN_INVALID"
    case tokenExpired = "TOKEN_EXPIRED"
    case pinInvalid = "PIN_INVALID"
    case refreshFailed = "REFRESH_FAILED"
    case insufficientFunds = "INSUFFICIENT_FUNDS"
    case verificationFailed = "VERIFICATION_FAILED"
    case counterRefused = "COUNTER_REFUSED"
    case approvalInvalid = "APPROVAL_INVALID"
    case paymentNotSigned = "PAYMENT_NOT_SIGNED"
    case managerRequired = "MANAGER_REQUIRED"
    case refundRefused = "REFUND_REFUSED"
    case receiptInvalid = "RECEIPT_INVALID"
    case pinNotSet = "PIN_NOT_SET"
    case forbidden = "FORBIDDEN"
    case deviceRevoked = "DEVICE_REVOKED"
    case deviceNotJoined = "DEVICE_NOT_JOINED"
    case siteNotRoaming = "SITE_NOT_ROAMING"
    case joinCodeInvalid = "JOIN_CODE_INVALID"
    case accountDisabled = "ACCOUNT_DISABLED"
    case confirmationNotFound = "CONFIRMATION_NOT_FOUND"
    case orderNotFound = "ORDER_NOT_FOUND"
    case notFound = "NOT_FOUND"
    case deviceNotRegistered = "DEVICE_NOT_REGISTERED"
    case paymentNotFound = "PAYMENT_NOT_FOUND"
    case methodNotAllowed = "METHOD_NOT_ALLOWED"
    case conflict = "CONFLICT"
    case topUpPending = "TOP_UP_PENDING"
    case paymentVoided = "PAYMENT_VOIDED"
    case cursorLost = "CURSOR_LOST"
    case tooLarge = "TOO_LARGE"
    case keyReused = "KEY_REUSED"
    case tooManyAttempts = "TOO_MANY_ATTEMPTS"
    case rateLimited = "RATE_LIMITED"
    case serverError = "SERVER_ERROR"
    case unavailable = "UNAVAILABLE"

    var status: Int {
      switch self {
      case .invalidRequest, .invalidChallenge, .pushAddressRefused: 400
      case .authenticationFailed, .tokenInvalid, .tokenExpired, .pinInvalid, .refreshFailed: 401
      case .insufficientFunds: 402
      case .verificationFailed, .counterRefused, .approvalInvalid, .paymentNotSigned, .pinNotSet, .forbidden,
        .deviceRevoked, .managerRequired, .refundRefused:
        403
      case .notFound, .deviceNotRegistered, .paymentNotFound, .confirmationNotFound, .orderNotFound: 404
      case .deviceNotJoined, .siteNotRoaming, .joinCodeInvalid, .accountDisabled: 403
      case .methodNotAllowed: 405
      case .conflict, .topUpPending: 409
      case .paymentVoided, .cursorLost: 410
      case .tooLarge: 413
      case .keyReused, .receiptInvalid: 422
      case .tooManyAttempts, .rateLimited: 429
      case .serverError: 500
      case .unavailable: 503
      }
    }
  }

  let code: Code
  let message: String
  let headers: [String: String]

  init(_ code: Code, _ message: String, headers: [String: String] = [:]) {
    self.code = code
    self.message = message
    self.headers = code.status == 401 ? headers.merging(["WWW-Authenticate": "Bearer"]) { $1 } : headers
  }

  init(_ error: WebAuthnError) {
    let code: Code =
      switch error {
      case .malformed, .newerEnvelope: .invalidRequest
      case .counterDidNotRise: .counterRefused
      default: .verificationFailed
      }
    self.init(code, error.description)
  }

  /// Runs a check of the request's values, and turns its error into a refusal with the same message.
  static func checking<Value>(_ check: () throws -> Value) throws -> Value {
    do {
      return try check()
    } catch let error as ThumblatchError {
      switch error.code {
      case .invalidRequest, .tooLarge: throw Refusal(.invalidRequest, error.message)
      case .notRegistered: throw Refusal(.deviceNotRegistered, error.message)
      case .rateLimited:
        throw Refusal(
          .tooManyAttempts, error.message,
          headers: error.retryAfter.map { ["Retry-After": String($0)] } ?? [:])
      default: throw error
      }
    }
  }

  /// A name or other short text that a sender may leave out.
  static func label(_ text: String?, as what: String, limit: Int = Limits.nameCharacters) throws -> String? {
    guard let text, !text.trimmed.isEmpty else { return nil }
    return try checking { try text.checked(as: what, limit: limit) }
  }

  var response: Response {
    let reply: Reply<NoMembers> = Reply(statusCode: code.status, message: message, code: code.rawValue)
    // Text and integers always encode, and the status would say enough by itself.
    return Response(status: code.status, json: (try? JSON.encode(reply)) ?? [], headers: headers)
  }
}

extension Refusal {
  static func deviceLimit(_ what: String) -> Refusal {
    Refusal(
      .tooManyAttempts, "This device has \(what), which is the limit.", headers: ["Retry-After": "3600"])
  }
}

extension Response {
  init(status: Int, json: Bytes, headers: [String: String] = [:]) {
    let always: [String: String] = [
      "Content-Type": "application/json", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff",
    ]
    self.init(status: status, headers: always.merging(headers) { $1 }, body: json)
  }

  static func ok(_ message: String, _ data: some Encodable = NoMembers()) throws -> Response {
    Response(status: 200, json: try JSON.encode(Reply(statusCode: 200, message: message, data: data)))
  }
}
