import Audit
import BackendWire
import Backends
import Cryptography
import EventLoop
import FoundationEssentials
import Gatekeeper
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Signing in to a backend, registering the approval key, and handing out tokens.
extension Agent {
  func login(_ request: Login, _ call: Call) async throws -> Account {
    let account: BackendAccount = try account(request.backend, call)
    guard let user = try request.user?.checked(as: "user", limit: Limits.purposeCharacters),
      let password = request.password
    else {
      throw ThumblatchError(.invalidRequest, "Signing in to this backend needs a user and a password.")
    }
    return try await ceremony(account) {
      let start: Instant = .now
      let issued: Tokens = try await account.backend.signIn(user: user, password: Secret(text: password))
      let challenge: RegistrationChallenge
      do {
        challenge = try await account.backend.registrationChallenge(access: issued.access)
      } catch is AccessTokenRefused {
        throw ThumblatchError(.serverError, "The backend refuses the token that it has just issued.")
      }
      let grant: Grant = try await runner.authorize(
        .register(account.approvalKey), purpose: "Sign in to \(account.login.name) as \(user)", for: call)
      let terms: Terms = grant.terms
      try await tokens.replace(account.login) {
        try await vault.storeLogin(
          runner.authorize(.manage(account.login, .login), for: call), account: user,
          refreshToken: issued.refresh)
        try runner.confirm(terms)
        return AccessTokens.Token(issued, askedAt: start)
      }
      return try await register(account, answering: challenge, grant, call)
    }
  }

  func register(_ request: Register, _ call: Call) async throws -> Account {
    let account: BackendAccount = try account(request.backend, call)
    return try await ceremony(account) {
      let challenge: RegistrationChallenge = try await tokens.request(account, call) {
        try await account.backend.registrationChallenge(access: $0)
      }
      let grant: Grant = try await runner.authorize(
        .register(account.approvalKey), purpose: "Register this device with \(account.login.name)", for: call)
      return try await register(account, answering: challenge, grant, call)
    }
  }

  func logout(_ request: Logout, _ call: Call) async throws -> Done {
    let account: BackendAccount = try account(request.backend, call)
    guard try vault.catalog().item(account.login) != nil else { return Done() }
    let access: Secret? = tokens[account.login]?.value
    let refresh: Secret? = try await vault.endLogin(
      runner.authorize(.manage(account.login, .login), for: call))
    tokens.forgetEnded()
    do {
      if let refresh { try await account.backend.signOut(refresh: refresh, access: access) }
    } catch {
      // The device holds nothing any more, so signing out has worked here whatever the backend says.
      Log.warning(
        "the backend \(account.login.name) was not told of a logout: \((error as? ThumblatchError)?.code.rawValue ?? "refused")"
      )
    }
    return Done()
  }

  func token(_ request: GetToken, _ call: Call) async throws -> Token {
    let account: BackendAccount = try account(request.backend, call)
    let unwanted: Secret? = request.refresh == true ? tokens[account.login]?.value : nil
    let (token, terms) = try await tokens.token(for: account, replacing: unwanted, call)
    try await vault.record([AuditRecord(.token, under: terms)])
    try runner.confirm(terms)
    let prover: Proved = try proved(terms)
    return Token(
      data: Data(token.value.bytes),
      expiresIn: token.expires.map { max(0, ($0 - .now).secondsRoundedUp - 1) },
      operator: prover.operator, method: prover.method)
  }

  /// The session's operator's account with the backend that a request means.
  func account(_ name: String?, _ call: Call) throws -> BackendAccount {
    let wanted: String =
      name?.trimmed.lowercased() ?? (backends.count == 1 ? backends[0].settings.name : "main")
    guard let backend = backends.first(where: { $0.settings.name == wanted }) else {
      let names: String = backends.map(\.settings.name).joined(separator: ", ")
      if backends.isEmpty {
        throw ThumblatchError(.notFound, "No backend is configured. Add a [backend main] section.")
      }
      if name == nil { throw ThumblatchError(.invalidRequest, "Say which backend is meant: \(names).") }
      throw ThumblatchError(.notFound, "There is no backend called \(wanted.quoted). Configured: \(names).")
    }
    return BackendAccount(backend: backend, login: try runner.current.login(to: wanted, for: call.caller))
  }

  /// A backend may keep only one challenge for an account, so only one exchange with it runs at a time.
  func ceremony<Value>(_ account: BackendAccount, _ body: @ServiceActor () async throws -> Value) async throws
    -> Value
  {
    guard ceremonies.insert(account.login).inserted else {
      throw ThumblatchError(
        .busy, "Another sign-in or payment of this operator is under way. Wait for it to end.")
    }
    defer { ceremonies.remove(account.login) }
    return try await body()
  }

  /// By the TPM where an authority has certified its attestation key, and otherwise by the new key itself.
  private func attest(_ pending: borrowing PendingApprovalKey, _ statement: Statement) async throws
    -> AttestationObject.Statement
  {
    if !settings.vault.attestationCertificates.isEmpty, try vault.catalog().anchor == .tpm {
      let proof: Certification = try await vault.attest(pending, statement)
      let chain: [Bytes] = certificates(for: proof)
      if !chain.isEmpty {
        return .tpm(
          certificates: chain, signature: proof.signature, certInfo: proof.certInfo,
          publicArea: proof.publicArea)
      }
    }
    return .packedSelf(signature: try await vault.selfAttest(pending, statement))
  }

  private func register(
    _ account: BackendAccount, answering challenge: RegistrationChallenge, _ grant: consuming Grant,
    _ call: Call
  ) async throws -> Account {
    let prover: Proved = try proved(grant.terms)
    let settings = account.backend.settings
    let pending: PendingApprovalKey = try await vault.makeApprovalKey(grant)
    let id: Bytes = randomBytes(32)
    let clientData: Bytes = try ClientData.creation(challenge: challenge.challenge, origin: settings.origin)
    let data = AuthenticatorData(
      rpID: settings.rpID, flags: [.userPresent, .userVerified], counter: 0,
      credential: try AttestedCredential(id: id, publicKey: pending.publicKey))
    let statement: AttestationObject.Statement =
      challenge.wantsAttestation
      ? try await attest(pending, Statement(prefix: data.bytes, text: clientData)) : .none
    let attestation: Bytes = AttestationObject(authenticatorData: data, statement: statement).bytes
    let device: String = "thumblatch \(try vault.catalog().deviceID.prefix(8))"
    try await tokens.request(account, call) {
      try await account.backend.register(
        credentialID: id, clientData: clientData, attestationObject: attestation, deviceName: device,
        access: $0)
    }
    try await vault.adopt(pending, as: Item.Credential(id: id, userHandle: challenge.userHandle))
    return Account(
      backend: settings.name, user: try vault.catalog().item(account.login)?.account ?? "", registered: true,
      operator: prover.operator, method: prover.method)
  }
}
