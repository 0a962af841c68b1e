import ThumblatchModel

/// One `[backend NAME]` section.
public struct BackendSettings: Sendable, Equatable {
  public enum Dialect: String, Keyword {
    case webauthn
  }

  /// A request of the dialect. `path.CALL` moves it.
  public enum Call: String, Keyword {
    case login, refresh, logout
    case registerOptions = "register_options"
    case registerVerify = "register_verify"
    case authOptions = "auth_options"
    case authVerify = "auth_verify"
    case topup
    case topupStatus = "topup_status"

    var defaultPath: String {
      switch self {
      case .login: "/mobile/auth/login"
      case .refresh: "/mobile/auth/refresh"
      case .logout: "/auth/logout"
      case .registerOptions: "/biometric/register/options"
      case .registerVerify: "/biometric/register/verify"
      case .authOptions: "/biometric/auth/options"
      case .authVerify: "/biometric/auth/verify"
      case .topup: "/user/topup"
      case .topupStatus: "/user/topup/{key}"
      }
    }
  }

  /// The members of a payment's body that neither the payee nor a field may take.
  public static let reservedMembers: [String] = ["amount", "verificationToken", "pin"]

  /// In lower case.
  public var name: String
  public var dialect: Dialect
  /// With the base path, and without a slash at the end.
  public var url: String
  public var rpID: String
  public var origin: String
  /// The server never repeats a payment that has the same key.
  public var idempotent: Bool = false
  public var approvalProof: ProofKind = .fingerOrPIN
  /// The Unix users who may use the logins; nil is every caller.
  public var users: Set<UInt32>?
  public var payeeMember: String = "recipientPhone"
  /// The authorities to trust in place of the system's.
  public var caFile: String?
  /// SHA-256 digests of public keys. If there are any, the server's must be among them.
  public var pins: [Bytes] = []
  /// A URL, which may hold a password.
  public var proxy: Secret?
  /// For one whole request.
  public var timeout: Duration = .seconds(20)
  var paths: [Call: String] = [:]

  /// What follows `url`. In `topupStatus`, `{key}` stands for the payment's key.
  public func path(of call: Call) -> String { paths[call] ?? call.defaultPath }
}
