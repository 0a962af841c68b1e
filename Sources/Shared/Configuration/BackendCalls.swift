import ThumblatchModel

/// The requests of each dialect, and where they go unless `path.CALL` moves them.
extension BackendSettings {
  public enum Call: String, Keyword {
    case login, refresh, logout
    case registerOptions = "register_options"
    case registerChallenge = "register_challenge"
    case registerVerify = "register_verify"
    case authOptions = "auth_options"
    case authChallenge = "auth_challenge"
    case authVerify = "auth_verify"
    case authRefresh = "auth_refresh"
    case topup, refund, purchases
    case topupStatus = "topup_status"
    case devices, device
    case pushAddress = "push_address"
    case confirmations
    case confirmationStart = "confirmation_start"
    case confirmationStatus = "confirmation_status"
    case confirmationAccept = "confirmation_accept"
    case confirmationReject = "confirmation_reject"
    case discovery, authorization, token, revocation, userinfo
    case deviceAuthorization = "device_authorization"
    case biometricSetup = "biometric_setup"

    var placeholder: String? {
      switch self {
      case .topupStatus: "{key}"
      case .device, .confirmationStatus, .confirmationAccept, .confirmationReject: "{id}"
      default: nil
      }
    }

    /// An OpenID provider's endpoints need not be below its issuer's URL.
    var mayBeElsewhere: Bool { Self.oidcPaths.keys.contains(self) }

    fileprivate static let oidcPaths: [Call: String?] = [
      .discovery: "/.well-known/openid-configuration", .authorization: nil, .deviceAuthorization: nil,
      .token: nil,
      .revocation: nil, .userinfo: nil,
    ]
  }

  var defaultPaths: [Call: String?] {
    switch dialect {
    case .challenge:
      [
        .login: "/login", .refresh: "/refresh", .logout: "/logout",
        .registerChallenge: "/devices/register/challenge", .registerVerify: "/devices/register/verify",
        .authChallenge: "/mobile/challenge", .authVerify: "/mobile/biometric",
        .authRefresh: "/mobile/refresh",
        .devices: "/devices", .device: "/devices/{id}", .pushAddress: "/devices/fcm-token",
        .confirmations: "/confirmation/pending", .confirmationStart: "/confirmation/initiate",
        .confirmationStatus: "/confirmation/{id}/status", .confirmationAccept: "/confirmation/{id}/verify",
        .confirmationReject: "/confirmation/{id}/reject",
      ]
    case .webauthn:
      [
        .login: session == .cookie ? "/auth/login" : "/mobile/auth/login",
        .refresh: session == .cookie ? "/auth/refresh" : "/mobile/auth/refresh", .logout: "/auth/logout",
        .registerOptions: "/biometric/register/options", .registerVerify: "/biometric/register/verify",
        .authOptions: "/biometric/auth/options", .authVerify: "/biometric/auth/verify",
        .devices: "/biometric/enrollments", .device: "/biometric/enrollments/{id}",
        .purchases: "/user/purchases", .topup: "/user/topup", .topupStatus: "/user/topup/{key}",
        .refund: "/user/refund",
      ]
    case .oidc: Call.oidcPaths
    case .supabase:
      [
        .login: "/auth/v1/token?grant_type=password", .refresh: "/auth/v1/token?grant_type=refresh_token",
        .logout: "/auth/v1/logout", .biometricSetup: "/functions/v1/auth-biometric-setup",
      ]
    }
  }
}
