import Backends
import Cryptography
import EventLoop
import FoundationEssentials
import Gatekeeper
import Posix
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// An operator's key, as a `challenge` backend knows it.
@ServiceActor
struct ChallengeKey {
  let id: String
  let fingerprint: String
  let user: String

  /// Nil if there is none for this server, or a change of fingers has destroyed it.
  init?(of account: BackendAccount, in catalog: Catalog) {
    guard let item = account.item(.challengeKey, in: catalog), let credential = item.credential,
      let id = credential.listedAs, let user = item.account
    else { return nil }
    (self.id, fingerprint, self.user) = (id, Bytes(credential.userHandle).hex, user)
  }
}

extension Catalog {
  /// Nil if the operator is not signed in.
  @ServiceActor
  func kind(of account: BackendAccount) -> ChallengeBackend.LoginKind? {
    account.item(.login, in: self).map { ChallengeBackend.LoginKind(notes: $0.notes) }
  }
}

/// Signing in to a `challenge` backend. A password's login only serves to register a key, which then opens
/// the login that is kept.
extension Agent {
  func login(_ request: Login, _ account: BackendAccount, with backend: ChallengeBackend, _ call: Call)
    async throws -> Account
  {
    let remember: Bool = request.remember == true
    guard request.user != nil || request.password != nil else {
      return try await signInByKey(account, backend, remember: remember, call)
    }
    let ((user, password), start) = (try request.credentials(), Instant.now)
    let new = NewLogin(
      user: user, tokens: try await backend.signIn(user: user, password: password), start: start,
      notes: ChallengeBackend.LoginKind.password.notes)
    var pending: PendingKey?
    let terms: Terms = try await tie(new, to: account, call) {
      let (key, terms) = try await makeKey(
        account.login.sibling(.challengeKey), purpose: "Sign in to \(account.login.name) as \(user)", call)
      pending = key
      return terms
    }
    if let pending { try await register(pending, on: terms, account, backend, remember: remember, call) }
    return try summary(of: account, provedBy: terms)
  }

  /// Finishes a sign-in whose registration failed.
  func register(_ account: BackendAccount, with backend: ChallengeBackend, _ call: Call) async throws
    -> Account
  {
    let catalog: Catalog = try vault.catalog()
    guard catalog.kind(of: account) == .password else {
      guard ChallengeKey(of: account, in: catalog) != nil else { throw needsPassword(account) }
      throw ThumblatchError(
        .alreadyExists,
        "This operator has a key for \(account.login.name.quoted) already. The server takes a new one only on a sign-in with the user and password."
      )
    }
    let (key, terms) = try await makeKey(
      account.login.sibling(.challengeKey), purpose: "Register this device with \(account.login.name)", call)
    try await register(key, on: terms, account, backend, remember: false, call)
    await push.signedIn(account)
    return try summary(of: account, provedBy: terms)
  }

  private func signInByKey(
    _ account: BackendAccount, _ backend: ChallengeBackend, remember: Bool, _ call: Call
  )
    async throws -> Account
  {
    guard let key = ChallengeKey(of: account, in: try vault.catalog()) else {
      throw needsPassword(account)
    }
    let open: OpenChallenge = try await backend.beginSignIn(fingerprint: key.fingerprint)
    let grant: Grant = try await runner.authorize(
      .answer(account.login.sibling(.challengeKey), .fingerOrPIN, digest: open.digest),
      purpose: "Sign in to \(account.login.name) as \(key.user)", for: call)
    let terms: Terms = grant.terms
    let signature: Bytes = try await vault.answer(grant)
    try await finishSignIn(open, signature, on: terms, account, backend, remember: remember, call)
    return try summary(of: account, provedBy: terms)
  }

  /// Registers the key and signs in with it, both on the one proof behind `terms`.
  private func register(
    _ pending: PendingKey, on terms: Terms, _ account: BackendAccount, _ backend: ChallengeBackend,
    remember: Bool, _ call: Call
  ) async throws {
    let earlier = ChallengeKey(of: account, in: try vault.catalog())
    // New each time, since a server may refuse a second key under one fingerprint.
    let (fingerprint, name) = (randomBytes(32), try vault.catalog().deviceName)
    let registration: OpenChallenge = try await tokens.request(account, call) {
      try await backend.beginRegistration(
        of: pending.publicKey, fingerprint: fingerprint.hex, deviceName: name, access: $0)
    }
    let id: String = try await backend.finishRegistration(
      registration, signature: vault.sign(registration.digest, with: pending))
    try await vault.adopt(
      pending, as: Item.Credential(id: Bytes(id.utf8), userHandle: fingerprint, listedAs: id),
      notes: account.settings.serverNotes)
    // The earlier key is destroyed, so one that stays in the backend's list does no harm.
    if let earlier, earlier.id != id, let access = tokens[account.login]?.value {
      try? await backend.removeKey(earlier.id, access: access)
    }
    let open: OpenChallenge = try await backend.beginSignIn(fingerprint: fingerprint.hex)
    let signature: Bytes = try await vault.sign(open.digest, with: pending)
    try await finishSignIn(open, signature, on: terms, account, backend, remember: remember, call)
  }

  private func finishSignIn(
    _ open: OpenChallenge, _ signature: Bytes, on terms: Terms, _ account: BackendAccount,
    _ backend: ChallengeBackend, remember: Bool, _ call: Call
  ) async throws {
    try runner.confirm(terms)
    guard let key = ChallengeKey(of: account, in: try vault.catalog()) else {
      throw needsPassword(account)
    }
    let start: Instant = .now
    let new = NewLogin(
      user: key.user, tokens: try await backend.finishSignIn(open, signature: signature, remember: remember),
      start: start, notes: ChallengeBackend.LoginKind.key.notes)
    _ = try await tie(new, to: account, call) {
      // An order may have revoked the key meanwhile.
      guard ChallengeKey(of: account, in: try vault.catalog()) != nil else {
        throw needsPassword(account)
      }
      return terms
    }
  }

  func needsPassword(_ account: BackendAccount) -> ThumblatchError {
    ThumblatchError(
      .signInRequired,
      "This needs a new key for the backend \(account.login.name.quoted). Sign in with the user and password."
    )
  }
}
