/// The stable name of a failure.
public enum ErrorCode: String, Keyword {
  case readerUnavailable = "reader_unavailable"
  case readerFull = "reader_full"
  case notEnrolled = "not_enrolled"
  case duplicateFinger = "duplicate_finger"
  case fingerUnreadable = "finger_unreadable"

  case cancelled
  case timedOut = "timed_out"
  case busy
  case wrongPIN = "wrong_pin"
  case lockedOut = "locked_out"
  case nameRequired = "name_required"
  case pinRequired = "pin_required"
  case pinChangeRequired = "pin_change_required"
  case pinBlocked = "pin_blocked"

  case locked
  case notPermitted = "not_permitted"
  case rateLimited = "rate_limited"
  case insecureDevice = "insecure_device"
  case deviceRevoked = "device_revoked"

  case notFound = "not_found"
  case alreadyExists = "already_exists"
  case enrollmentChanged = "enrollment_changed"
  case expired
  case badSignature = "bad_signature"
  case cannotDecrypt = "cannot_decrypt"

  case unprovisioned
  case vaultStale = "vault_stale"
  case vaultUnavailable = "vault_unavailable"
  case storageFailed = "storage_failed"
  case bootChanged = "boot_changed"

  case networkError = "network_error"
  case serverError = "server_error"
  case untrustedServer = "untrusted_server"
  case clockUnset = "clock_unset"
  case notRegistered = "not_registered"
  case invalidChallenge = "invalid_challenge"
  case signInRequired = "sign_in_required"
  case declined
  case outcomeUnknown = "outcome_unknown"
  case offlineLimit = "offline_limit"

  case invalidRequest = "invalid_request"
  case tooLarge = "too_large"
  case `internal`

  /// The heading for a screen, and what an app usually does next.
  var presentation: (title: String, action: ErrorAction) {
    switch self {
    case .readerUnavailable: ("Reader unavailable", .callTechnician)
    case .readerFull: ("Reader is full", .callTechnician)
    case .notEnrolled: ("No finger enrolled", .enroll)
    case .duplicateFinger: ("Finger already enrolled", .retry)
    case .fingerUnreadable: ("Finger cannot be read", .retry)
    case .cancelled: ("Cancelled", .none)
    case .timedOut: ("Timed out", .retry)
    case .busy: ("Another request is open", .wait)
    case .wrongPIN: ("Wrong PIN", .retry)
    case .lockedOut: ("Too many attempts", .wait)
    case .nameRequired: ("Name needed", .retry)
    case .pinRequired: ("PIN needed", .usePIN)
    case .pinChangeRequired: ("New PIN needed", .none)
    case .pinBlocked: ("PIN blocked", .callTechnician)
    case .locked: ("Device is locked", .unlock)
    case .notPermitted: ("Not permitted", .none)
    case .rateLimited: ("Too many requests", .wait)
    case .insecureDevice: ("Device is not secure", .callTechnician)
    case .deviceRevoked: ("Device revoked", .callTechnician)
    case .notFound: ("Not found", .none)
    case .alreadyExists: ("Already exists", .none)
    case .enrollmentChanged: ("Fingerprints changed", .register)
    case .expired: ("Expired", .none)
    case .badSignature: ("Signature does not match", .none)
    case .cannotDecrypt: ("Cannot decrypt", .none)
    case .unprovisioned: ("Device is not set up", .callTechnician)
    case .vaultStale: ("Vault is out of date", .callTechnician)
    case .vaultUnavailable: ("Vault unavailable", .callTechnician)
    case .storageFailed: ("Cannot save", .callTechnician)
    case .bootChanged: ("Start-up has changed", .callTechnician)
    case .networkError: ("No connection", .retry)
    case .serverError: ("Server problem", .retry)
    case .untrustedServer: ("Server not trusted", .callTechnician)
    case .clockUnset: ("Clock is wrong", .callTechnician)
    case .notRegistered: ("Not registered", .register)
    case .invalidChallenge: ("Challenge refused", .retry)
    case .signInRequired: ("Sign-in needed", .signIn)
    case .declined: ("Declined", .none)
    case .outcomeUnknown: ("Outcome unknown", .callTechnician)
    case .offlineLimit: ("Not possible offline", .none)
    case .invalidRequest: ("Invalid request", .none)
    case .tooLarge: ("Too large", .none)
    case .internal: ("Internal error", .callTechnician)
    }
  }
}

/// What an app can do about a failure.
public enum ErrorAction: String, Keyword {
  case retry
  case usePIN = "use_pin"
  case wait, unlock, enroll, register
  case signIn = "sign_in"
  case callTechnician = "call_technician"
  case none
}
