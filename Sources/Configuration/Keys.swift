import Cryptography
import ThumblatchModel

/// A key's name, the property that it sets, and how its value is read.
struct Key<Target> {
  let name: String
  let apply: (Value, inout Target) throws -> Void

  init<Property>(
    _ name: String, _ property: WritableKeyPath<Target, Property>,
    _ read: @escaping (Value) throws -> Property
  ) {
    self.name = name
    apply = { value, target in target[keyPath: property] = try read(value) }
  }
}

/// Every section and key. A new one also belongs in config/thumblatch.conf and docs/configuration.md.
enum Keys {
  static let backendSection: String = "backend"

  static var general: [(section: String, keys: [Key<Settings>])] {
    [
      ("agent", agent), ("vault", vault), ("reader", reader), ("lock", lock), ("integrity", integrity),
      ("audit", audit), ("privacy", privacy),
    ]
  }

  private static var agent: [Key<Settings>] {
    [
      Key("socket", \.agent.socket) { try $0.socketPath() },
      Key("state_dir", \.agent.stateDirectory) { try $0.path() },
      Key("group", \.agent.group) { $0.text },
      Key("admin_group", \.agent.adminGroup) { $0.text },
    ]
  }

  private static var vault: [Key<Settings>] {
    [
      Key("anchor", \.vault.anchor) { try $0.keyword() },
      Key("tcti", \.vault.tcti) { $0.text },
      Key("pcrs", \.vault.pcrs) { try Set($0.list { try $0.count(in: 0...23) }).sorted() },
      Key("rekey_on_pin", \.vault.rekeyOnPIN) { try $0.flag() },
      Key("write_budget", \.vault.writeBudget) { try $0.count(in: 1...1_000_000_000) },
      Key("max_payments", \.vault.maxPayments) {
        $0.text.lowercased() == "none" ? nil : try $0.count(in: 10...10_000_000)
      },
      Key("notice", \.vault.notice) { try $0.wait(atMost: .seconds(365 * 86_400)) },
      Key("recovery_key", \.vault.recoveryKey) { try $0.keyFile(PublicKey.init(parsing:)) },
      Key("attestation_certificate", \.vault.attestationCertificates) {
        try $0.keyFile(Certificate.chain(parsing:)) ?? []
      },
    ]
  }

  private static var integrity: [Key<Settings>] {
    [Key("refuse", \.refusedWeaknesses) { try Set($0.list { try $0.keyword() }) }]
  }

  private static var audit: [Key<Settings>] {
    [Key("max_entries", \.auditEntries) { try $0.count(in: 100...10_000_000) }]
  }

  private static var privacy: [Key<Settings>] {
    [
      Key("retention", \.retention) { value in
        guard let span = try value.timer(allowsZero: false) else { return nil }
        // "6m" is minutes, and must not destroy everyone's fingers.
        guard span >= .seconds(30 * 86_400) else { throw value.refusal("must be at least 30d, or never.") }
        return span
      }
    ]
  }

  private static var reader: [Key<Settings>] {
    [
      Key("search_limit", \.reader.searchLimit) { try $0.countOrAuto(in: 1...10_000) },
      Key("device", \.reader.device) { $0.text.lowercased() == "auto" ? nil : $0.text },
      Key("allow_virtual", \.reader.allowVirtual) { try $0.flag() },
      Key("self_enroll", \.reader.selfEnroll) { try $0.flag() },
    ]
  }

  private static var lock: [Key<Settings>] {
    [
      Key("idle", \.lock.idle) { try $0.timer(allowsZero: false) },
      Key("background", \.lock.background) { try $0.timer(allowsZero: true) },
      Key("max_session", \.lock.maxSession) { try $0.timer(allowsZero: false) },
      Key("suspend", \.lock.suspend) { try $0.timer(allowsZero: true) },
      Key("prompt", \.lock.prompt) { try $0.wait(atMost: Limits.longestPrompt) },
    ]
  }

  static var backend: [Key<BackendSettings>] {
    let keys: [Key<BackendSettings>] = [
      Key("dialect", \.dialect) { try $0.keyword() },
      Key("url", \.url) { try $0.serverURL() },
      Key("rp_id", \.rpID) { try $0.host() },
      Key("origin", \.origin) { try $0.origin() },
      Key("idempotent", \.idempotent) { try $0.flag() },
      Key("approval_proof", \.approvalProof) { try $0.keyword(except: [ProofKind.none]) },
      Key("users", \.users) { try $0.users() },
      Key("payee_member", \.payeeMember) { try $0.member(except: BackendSettings.reservedMembers) },
      Key("ca_file", \.caFile) { try $0.certificateFile() },
      Key("pins", \.pins) { try $0.pins() },
      Key("proxy", \.proxy) { try $0.proxy() },
      Key("timeout", \.timeout) { try $0.wait(atMost: .seconds(300)) },
      Key("refresh_proof", \.refreshProof) { try $0.wait(atMost: .seconds(365 * 86_400)) },
      Key("session", \.session) { try $0.keyword() },
      Key("api_key", \.apiKey) { Secret(text: try $0.headerText()) },
      Key("client_id", \.clientID) { try $0.headerText() },
      Key("scope", \.scope) { try $0.list { try $0.headerText() }.joined(separator: " ") },
      Key("dpop", \.dpop) { try $0.keyword() },
      Key("signed_bytes", \.signedBytes) { try $0.keyword() },
      Key("require_binding", \.requireBinding) { try $0.flag() },
      Key("device_type", \.deviceType) { $0.text },
      Key("push_url", \.pushURL) { try $0.serverURL() },
      Key("push_token", \.pushToken) { Secret(text: try $0.headerText()) },
      Key("poll", \.poll) { try $0.timer(allowsZero: false) },
      Key("orders", \.orders) { try $0.flag() },
      Key("report_interval", \.reportInterval) { try $0.wait(atMost: .seconds(6 * 3600)) },
    ]
    return keys + payments
      + BackendSettings.Call.allCases.map { call in
        Key("path.\(call.rawValue)", \.paths[call]) { try $0.urlPath(of: call) }
      }
  }

  /// The keys that only some dialects have a use for.
  static let dialects: [String: [BackendSettings.Dialect]] = [
    "rp_id": [.webauthn], "origin": [.webauthn], "idempotent": [.webauthn], "payee_member": [.webauthn],
    "session": [.webauthn],
    "approval_proof": [.challenge, .webauthn], "signed_bytes": [.challenge], "require_binding": [.challenge],
    "client_id": [.oidc], "scope": [.oidc], "dpop": [.oidc], "api_key": [.supabase],
    "device_type": [.challenge, .supabase],
    "push_url": [.challenge, .webauthn], "push_token": [.challenge, .webauthn],
    "poll": [.challenge, .webauthn], "orders": [.challenge, .webauthn],
    "report_interval": [.challenge, .webauthn],
  ]

  static func apply<Target>(
    _ value: Value, from keys: [Key<Target>], in section: String, to target: inout Target
  ) throws(ConfigurationError) {
    guard let key = keys.first(where: { $0.name == value.key }) else {
      throw value.place.error(complaint(about: value.key, in: section))
    }
    do {
      try value.checkCharacters()
      try key.apply(value, &target)
    } catch {
      throw value.place.error((error as? ThumblatchError)?.message ?? "\(error)")
    }
  }
}
