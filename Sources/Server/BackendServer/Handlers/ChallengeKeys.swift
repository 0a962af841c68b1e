import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// The `challenge` dialect's keys: registering one, signing in with it, and looking after it.
struct ChallengeKeys: Sendable {
  private static let registrationLifetime: Duration = .seconds(300)
  /// A device fetches the challenge before it prompts, so this outlasts the longest prompt.
  private static let loginLifetime: Duration = Limits.longestPrompt + .seconds(60)
  private static let mostOpenCeremonies: Int = 16

  let database: BackendDatabase
  let issuer: TokenIssuer
  let form: SignedForm
  let destinations: Destinations

  func startRegistration(_ call: Call, by login: Login, in store: Store) throws -> Response {
    var claim: ChallengeKey.Claim = try Self.claim(in: call.body())
    // A client that lost the last answer may send the same key again.
    if let held = try Self.holder(of: claim, for: login.account.id, in: store),
      held.claim.publicKey == claim.publicKey
    {
      claim = held.claim
    }
    let ceremony = Ceremony(
      id: newID(), purpose: .register, owner: login.session.id, challenge: BoundChallenge.register(),
      candidate: claim, expires: call.now + Self.registrationLifetime)
    return try open(ceremony, in: store)
  }

  /// A new key takes the place of the account's earlier one with the same fingerprint.
  func finishRegistration(_ call: Call) throws -> Response {
    let request: ChallengeAPI.Finish = try call.body()
    let ceremony: Ceremony = try spend(request.sessionId, purpose: .register, at: call.now)
    return try database.transaction { store in
      guard let claim = ceremony.candidate,
        let session = try store.logins.session(id: ceremony.owner, at: call.now)
      else {
        throw Refusal(.invalidChallenge, "The login that began this registration has ended. Sign in again.")
      }
      try check(request, answers: ceremony, by: claim.publicKey)
      let held: ChallengeKey? = try Self.holder(of: claim, for: session.account, in: store)
      var key = ChallengeKey(
        claim: claim, account: session.account, device: session.device, created: call.now)
      if let held, held.id == claim.id {
        key = held
      } else {
        if let held { try store.keys.revoke(id: held.id, at: call.now) }
        guard try store.keys.add(key, by: session) else {
          throw Refusal(.conflict, "This public key has been registered before. Make a new key.")
        }
      }
      return try .ok(
        "Registered.", ChallengeAPI.Registered(success: true, deviceId: key.id, device: key.reply))
    }
  }

  func startLogin(_ call: Call) throws -> Response {
    let request: ChallengeAPI.LoginStart = try call.body()
    return try database.transaction { store in
      guard let key = try store.keys.challengeKey(fingerprint: request.deviceFingerprint.trimmed) else {
        throw Self.notRegistered
      }
      let ceremony = Ceremony(
        id: newID(), purpose: .login, owner: key.id, challenge: BoundChallenge.login(), candidate: nil,
        expires: call.now + Self.loginLifetime)
      return try open(ceremony, in: store)
    }
  }

  func finishLogin(_ call: Call) throws -> Response {
    let request: ChallengeAPI.Finish = try call.body()
    let ceremony: Ceremony = try spend(request.sessionId, purpose: .login, at: call.now)
    return try database.transaction { store in
      guard var key = try store.keys.challengeKey(id: ceremony.owner) else { throw Self.notRegistered }
      try check(request, answers: ceremony, by: key.claim.publicKey)
      key.lastUsed = call.now
      try store.keys.save(key)
      let tokens: TokenIssuer.Tokens = try issuer.openLogin(
        of: key.account, by: key, remembered: request.rememberMe ?? false, in: store, at: call.now)
      return try .ok("Signed in.", ChallengeAPI.SignedIn(success: true, tokens: tokens.challengeReply))
    }
  }

  func list(_ call: Call, by login: Login, in store: Store) throws -> Response {
    let keys: [ChallengeKey] = try store.keys.challengeKeys(of: login.account)
    return try .ok("The account's devices.", ChallengeAPI.DeviceList(devices: keys.map(\.reply)))
  }

  func revoke(_ call: Call, by login: Login, in store: Store) throws -> Response {
    guard
      try store.revokeOwnKey(
        id: call.parameter, dialect: .challenge, of: login.account, at: call.now)
    else { throw Self.notRegistered }
    return try .ok("Removed.", ChallengeAPI.Done(success: true))
  }

  func setPushAddress(_ call: Call, by login: Login, in store: Store) throws -> Response {
    let request: ChallengeAPI.PushRegistration = try call.body()
    guard var key = try store.keys.challengeKey(id: request.deviceId), key.account == login.account.id else {
      throw Self.notRegistered
    }
    key.pushAddress = try destinations.accepted(request.fcmToken)
    try store.keys.save(key)
    return try .ok("Saved.", ChallengeAPI.Done(success: true))
  }

  private static var notRegistered: Refusal {
    Refusal(.deviceNotRegistered, "There is no such device, or it was removed. Register again.")
  }

  private static func claim(in request: ChallengeAPI.RegistrationStart) throws -> ChallengeKey.Claim {
    guard request.keyAlgorithm == ChallengeAPI.RegistrationStart.es256 else {
      throw Refusal(.invalidRequest, "\"keyAlgorithm\" must be \(ChallengeAPI.RegistrationStart.es256).")
    }
    let publicKey: PublicKey
    do {
      publicKey = try PublicKey(parsing: Bytes(request.publicKey.utf8))
    } catch {
      throw Refusal(.invalidRequest, "\"publicKey\" \(error).")
    }
    return try Refusal.checking {
      try ChallengeKey.Claim(
        id: newID(),
        fingerprint: request.deviceFingerprint.checked(
          as: "device fingerprint", limit: Limits.purposeCharacters),
        publicKey: publicKey,
        name: request.deviceName.checked(as: "device name", limit: Limits.nameCharacters),
        type: request.deviceType.checked(as: "device type", limit: Limits.nameCharacters))
    }
  }

  /// The key that has the claim's fingerprint now, which must be the account's own.
  private static func holder(of claim: ChallengeKey.Claim, for account: String, in store: Store) throws
    -> ChallengeKey?
  {
    guard let key = try store.keys.challengeKey(fingerprint: claim.fingerprint) else { return nil }
    guard key.account == account else {
      throw Refusal(.conflict, "Another account has this device fingerprint. Use one for each person.")
    }
    return key
  }

  private func open(_ ceremony: Ceremony, in store: Store) throws -> Response {
    try store.keys.add(ceremony, keeping: Self.mostOpenCeremonies)
    let reply = ChallengeAPI.Ceremony(
      challenge: form.challenge(for: ceremony.challenge), sessionId: ceremony.id,
      deviceId: ceremony.candidate?.id,
      expiresAt: ceremony.expires.timestamp)
    return try .ok("Sign the challenge.", reply)
  }

  /// In a transaction of its own, so that an answer which fails uses the challenge up too.
  private func spend(_ id: String, purpose: Ceremony.Purpose, at now: Moment) throws -> Ceremony {
    guard
      let ceremony = try database.transaction({ try $0.keys.spendCeremony(id: id, purpose: purpose, at: now) }
      )
    else {
      throw Refusal(.invalidChallenge, "The session is unknown, used or expired. Fetch a new challenge.")
    }
    return ceremony
  }

  private func check(_ request: ChallengeAPI.Finish, answers ceremony: Ceremony, by key: PublicKey) throws {
    _ = try form.verified(
      request.signedChallenge, of: ceremony.challenge, by: key, else: .authenticationFailed)
  }
}

extension SignedForm {
  /// The signature's bytes, if `signedChallenge` is the key's signature of `challenge` in this form.
  func verified(_ signedChallenge: String, of challenge: String, by key: PublicKey, else code: Refusal.Code)
    throws(Refusal) -> Bytes
  {
    guard let signature = Bytes(base64: signedChallenge),
      key.verifies(signature, of: message(for: Bytes(challenge.utf8)))
    else { throw Refusal(code, "The signature is wrong. This server's signed_bytes is \(rawValue).") }
    return signature
  }
}

extension ChallengeKey {
  fileprivate var reply: ChallengeAPI.Device {
    ChallengeAPI.Device(
      id: id, deviceName: claim.name, isActive: true, deviceType: claim.type, createdAt: created.timestamp,
      lastUsedAt: lastUsed?.timestamp)
  }
}
