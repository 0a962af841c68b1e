import BackendWire
import HTTPServer
import ThumblatchModel

/// An administrator's passkeys: adding and removing their own, and checking one at a sign-in.
struct AdminPasskeys: Sendable {
  /// What the browser needs to make a passkey, or to ask for one.
  struct Ceremony: Encodable {
    let challenge: String
    let userHandle: Base64URL
    let credentials: [Base64URL]
  }

  enum Purpose: String {
    case adding, signingIn
  }

  private struct Addition: Decodable {
    let name: String
    let credential: RegistrationRequest
  }

  private struct Removal: Decodable {
    let subject: Base64URL
  }

  private static let most: Int = 10

  let nonces: Nonces

  func ceremony(for purpose: Purpose, of administrator: Administrator, at now: Moment) -> Ceremony {
    Ceremony(
      challenge: nonces.make(at: now, context: Self.context(purpose, administrator)),
      userHandle: Base64URL(administrator.userHandle),
      credentials: administrator.passkeys.map { Base64URL($0.credential.id) })
  }

  func list(_ call: Call, _ caller: SignedInAdministrator, in store: Store) throws -> Response {
    let items: [[String: String?]] = caller.administrator.passkeys.map {
      [
        "id": $0.credential.id.base64URL, "name": $0.name, "origin": $0.origin, "added": $0.added.timestamp,
        "used": $0.used?.timestamp,
      ]
    }
    return try .ok("Your passkeys.", ["items": items])
  }

  func begin(_ call: Call, _ caller: SignedInAdministrator, in store: Store) throws -> Response {
    try .ok("Make a passkey.", ceremony(for: .adding, of: caller.administrator, at: call.now))
  }

  func add(_ call: Call, _ caller: SignedInAdministrator, in store: Store) throws -> Response {
    let (given, administrator): (Addition, Administrator) = (try call.body(), caller.administrator)
    let name: String = try Refusal.checking {
      try given.name.checked(as: "passkey's name", limit: Limits.nameCharacters)
    }
    guard administrator.passkeys.count < Self.most else {
      throw Refusal(.conflict, "You have \(Self.most) passkeys, which is the limit. Remove one first.")
    }
    let parsed = try ParsedRegistration(given.credential)
    _ = try spend(parsed.clientData, for: .adding, of: administrator, in: store, at: call.now)
    // The server cannot know under which names its page is reached, so a passkey is tied to the one that was in use.
    let origin: String = call.request.headers["origin"] ?? ""
    let verified = try VerifiedRegistration(
      parsed, challenge: parsed.clientData.challenge, for: Self.party(at: origin))
    let passkey = Passkey(
      credential: verified.credential, name: name, origin: origin, added: call.now, used: nil)
    guard try store.administrators.add(passkey, of: administrator) else {
      throw Refusal(.conflict, "This passkey has been added already.")
    }
    // Their other sessions rest on the password alone.
    if administrator.passkeys.isEmpty {
      try store.administrators.removeSessions(of: administrator, except: caller.session)
    }
    try store.administrators.record(AdminAction("passkey add", on: name, by: administrator))
    return try .ok("Done.")
  }

  func remove(_ call: Call, _ caller: SignedInAdministrator, in store: Store) throws -> Response {
    let (given, administrator): (Removal, Administrator) = (try call.body(), caller.administrator)
    guard let passkey = administrator.passkeys.first(where: { $0.credential.id == given.subject.bytes })
    else {
      throw Refusal(.notFound, "You have no such passkey.")
    }
    guard administrator.passkeyRule == .optional || administrator.passkeys.count > 1 else {
      throw Refusal(.conflict, "You are required to have a passkey. Add another one first.")
    }
    try store.administrators.remove(passkey)
    // Whoever has the passkey now may have signed in with it.
    try store.administrators.removeSessions(of: administrator, except: caller.session)
    try store.administrators.record(AdminAction("passkey remove", on: passkey.name, by: administrator))
    return try .ok("Done.")
  }

  /// Gives the passkey that answered a sign-in's challenge, and the time at which that was handed out.
  func check(_ parsed: ParsedAssertion, of administrator: Administrator, in store: Store, at now: Moment)
    throws -> (passkey: Passkey, asked: Moment)
  {
    let asked: Moment = try spend(parsed.clientData, for: .signingIn, of: administrator, in: store, at: now)
    guard let passkey = administrator.passkeys.first(where: { $0.credential.id == parsed.credentialID })
    else {
      throw WebAuthnError.wrongCredential
    }
    _ = try VerifiedAssertion(
      parsed, challenge: parsed.clientData.challenge, credential: passkey.credential,
      userHandle: administrator.userHandle, for: Self.party(at: passkey.origin))
    try store.administrators.markUsed(passkey, counter: parsed.authenticatorData.counter, at: now)
    return (passkey, asked)
  }

  private func spend(
    _ client: ClientData, for purpose: Purpose, of administrator: Administrator, in store: Store,
    at now: Moment
  ) throws -> Moment {
    do {
      return try nonces.spend(
        client.challenge.base64URL, context: Self.context(purpose, administrator), in: store, at: now)
    } catch is Refusal {
      throw Self.staleChallenge
    }
  }

  static let staleChallenge: Refusal = Refusal(
    .invalidChallenge, "The request for a passkey is used up, or is more than five minutes old. Start again.")

  /// A challenge is one administrator's, and ends with their password.
  private static func context(_ purpose: Purpose, _ administrator: Administrator) -> Bytes {
    Bytes(framing: [
      "thumblatch/v1/admin-passkey", purpose.rawValue, administrator.id, administrator.password.encoded,
    ])
  }

  /// The password has said who this is, so a security key without a PIN of its own will do.
  private static func party(at origin: String) throws -> RelyingParty {
    let parts: [Substring] = origin.split(separator: "/", omittingEmptySubsequences: false)
    guard parts.count == 3, origin.utf8.count <= 300, Bytes(origin.utf8).isVisibleASCII else {
      throw Refusal(.invalidRequest, "The request's Origin header is missing, or is no origin.")
    }
    return RelyingParty(
      id: String(parts[2].prefix { $0 != ":" }), origin: origin, requiresUserVerification: false)
  }
}

extension Administrator {
  fileprivate var userHandle: Bytes { Bytes(id.utf8) }
}
