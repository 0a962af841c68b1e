import ThumblatchModel

/// One `[backend NAME]` section.
public struct BackendSettings: Sendable, Equatable {
  public enum Dialect: String, Keyword {
    case challenge, webauthn, oidc, supabase
  }

  public enum Session: String, Keyword {
    case bearer, cookie
  }

  public enum DPoP: String, Keyword {
    case off, auto, required
  }

  /// What of a `challenge` server's string is signed.
  public enum SignedBytes: String, Keyword {
    case utf8
    case utf8SHA256 = "utf8-sha256"
    case base64
  }

  static let section: String = "backend"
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
  /// The hosts and domains that are reached without the proxy.
  public var noProxy: [String] = []
  /// For one whole request.
  public var timeout: Duration = .seconds(20)
  /// How long one proof keeps a login in use, however long the session lasts.
  public var refreshProof: Duration = .seconds(7 * 86_400)
  public var session: Session = .bearer
  public var apiKey: Secret?
  public var clientID: String = ""
  /// Some providers give one even to a client that cannot keep it secret.
  public var clientSecret: Secret?
  /// The API that access tokens are asked for.
  public var audience: String?
  /// Nil leaves it to the dialect, as does `deviceType`.
  public var scope: String?
  public var dpop: DPoP = .off
  public var signedBytes: SignedBytes = .utf8
  public var requireBinding: Bool = false
  public var deviceType: String?
  /// The base of an ntfy stream, without a slash at the end.
  public var pushURL: String?
  public var pushToken: Secret?
  /// How often to ask for confirmations and orders while there is no push. Nil is never.
  public var poll: Duration? = .seconds(30)
  /// Whether the device takes orders over thumblatch-backend's device protocol.
  public var orders: Bool = false
  public var managerRules: ManagerRules = ManagerRules()
  public var offline: OfflineLimits = OfflineLimits()
  /// The least time between two reports to a fleet.
  public var reportInterval: Duration = .seconds(60)
  var paths: [Call: String] = [:]

  static var keys: [Key<BackendSettings>] {
    let named: [Key<BackendSettings>] = [
      Key("dialect", \.dialect) { try $0.keyword() },
      Key("url", \.url) { try $0.serverURL() },
      Key("rp_id", \.rpID) { try $0.host() }.only(for: .webauthn),
      Key("origin", \.origin) { try $0.origin() }.only(for: .webauthn),
      Key("idempotent", \.idempotent) { try $0.flag() }.only(for: .webauthn),
      Key("approval_proof", \.approvalProof) { try $0.keyword(except: [ProofKind.none]) }
        .only(for: .challenge, .webauthn),
      Key("users", \.users) { try $0.users() },
      Key("payee_member", \.payeeMember) { try $0.member(except: BackendSettings.reservedMembers) }
        .only(for: .webauthn),
      Key("ca_file", \.caFile) { try $0.certificateFile() }.onlyWithHTTPS,
      Key("pins", \.pins) { try $0.pins() }.onlyWithHTTPS,
      Key("proxy", \.proxy) { try $0.proxy() }.onlyWithHTTPS,
      Key("no_proxy", \.noProxy) { try $0.list { try $0.domain() } }.onlyWithHTTPS,
      Key("timeout", \.timeout) { try $0.wait(atMost: .seconds(300)) },
      Key("refresh_proof", \.refreshProof) { try $0.wait(atMost: .seconds(365 * 86_400)) },
      Key("session", \.session) { try $0.keyword() }.only(for: .webauthn),
      Key("api_key", \.apiKey) { Secret(text: try $0.headerText()) }.only(for: .supabase),
      Key("client_id", \.clientID) { try $0.headerText() }.only(for: .oidc),
      Key("client_secret", \.clientSecret) { Secret(text: try $0.headerText()) }.only(for: .oidc),
      Key("audience", \.audience) { try $0.headerText() }.only(for: .oidc),
      Key("scope", \.scope) { try $0.list { try $0.headerText() }.joined(separator: " ") }.only(for: .oidc),
      Key("dpop", \.dpop) { try $0.keyword() }.only(for: .oidc),
      Key("signed_bytes", \.signedBytes) { try $0.keyword() }.only(for: .challenge),
      Key("require_binding", \.requireBinding) { try $0.flag() }.only(for: .challenge),
      Key("device_type", \.deviceType) { $0.text }.only(for: .challenge, .supabase),
      Key("push_url", \.pushURL) { try $0.serverURL() }.only(for: .challenge, .webauthn),
      Key("push_token", \.pushToken) { Secret(text: try $0.headerText()) }.only(for: .challenge, .webauthn),
      Key("poll", \.poll) { try $0.timer(allowsZero: false) }.only(for: .challenge, .webauthn),
      Key("orders", \.orders) { try $0.flag() }.only(for: .challenge, .webauthn),
      Key("report_interval", \.reportInterval) { try $0.wait(atMost: .seconds(6 * 3600)) }
        .only(for: .challenge, .webauthn),
      Key("manager_above", \.managerRules.above) { try $0.amounts(allowsZero: true) }.only(for: .webauthn),
      Key("manager_actions", \.managerRules.actions) { try Set($0.list { try $0.keyword() }) }
        .only(for: .webauthn),
      Key("manager_distinct", \.managerRules.mustBeAnother) { try $0.flag() }.only(for: .webauthn),
      Key("offline", \.offline.isOn) { try $0.flag() }.only(for: .webauthn),
      Key("offline_amount", \.offline.amount) { try $0.amounts(allowsZero: false) }.only(for: .webauthn),
      Key("offline_total", \.offline.total) { try $0.amounts(allowsZero: false) }.only(for: .webauthn),
      Key("offline_count", \.offline.count) { try $0.count(in: 1...1000) }.only(for: .webauthn),
      Key("offline_age", \.offline.age) { try $0.wait(atMost: .seconds(90 * 86_400)) }.only(for: .webauthn),
      Key("offline_reboot", \.offline.rebootAge) {
        $0.text.lowercased() == "none" ? nil : try $0.wait(atMost: .seconds(90 * 86_400))
      }.only(for: .webauthn),
      Key("clock_battery", \.offline.hasClockBattery) { try $0.flag() }.only(for: .webauthn),
    ]
    return named
      + Call.allCases.map { call in Key("path.\(call.rawValue)", \.paths[call]) { try $0.urlPath(of: call) } }
  }

  /// The call's whole URL, with `id` in place of its path's placeholder. Nil for a call that the dialect
  /// lacks, and for an `oidc` endpoint that is left to discovery.
  public func address(of call: Call, id: String = "") -> String? {
    guard let path = paths[call] ?? defaultPaths[call] ?? nil else { return nil }
    guard path.hasPrefix("/") else { return path }
    return url + (call.placeholder.map { path.replacing($0, with: id.percentEncoded) } ?? path)
  }

  /// Whether secrets may be sent to a URL that a server named: it is https, or http on loopback if `url` is too.
  public func mayContact(_ other: String) -> Bool {
    guard let address = Address(String(other.prefix { $0 != "?" })), address.credentials == nil,
      other.utf8.allSatisfy({ (0x21...0x7e).contains($0) && $0 != UInt8(ascii: "#") })
    else { return false }
    return address.scheme == "https"
      || (address.scheme == "http" && address.isLoopback && url.hasPrefix("http:"))
  }

  /// The host in `url`, without a port. An IPv6 address keeps its brackets.
  public var host: String { Address(url)?.host ?? "" }

  public func sharesOrigin(with other: String) -> Bool { Address(other)?.origin == Address(url)?.origin }
}

extension String {
  /// Fit to stand as one part of a path, or as a value in a query or a form.
  public var percentEncoded: String {
    utf8.map { byte in
      let character = Character(Unicode.Scalar(byte))
      let isPlain: Bool = character.isASCII && (character.isLetter || character.isNumber)
      // A part that is only dots would step out of its path.
      return isPlain || "-_~".contains(character) || (character == "." && !allSatisfy { $0 == "." })
        ? String(character) : "%\([byte].hex.uppercased())"
    }.joined()
  }
}
