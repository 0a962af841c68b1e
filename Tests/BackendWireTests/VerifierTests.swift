import BackendWire
import Cryptography
import Foundation
import Testing
import ThumblatchModel

let envelope = Envelope(
  id: "k1", reference: "order-1", amount: "500.00", currency: "NGN", payee: "0801 \"é\"\\",
  fields: ["productCode": "AIRTIME"], device: "till", operator: "ana", approver: "ana", method: .finger,
  counter: "4294967297", time: "2026-12-25T10:00:00Z", clockTrusted: true, previous: "")

/// A ceremony that is signed after it has been changed, so that only the check under test can refuse it.
private struct Ceremony {
  let party = RelyingParty(id: "example.org", origin: "https://example.org")
  let key: PrivateKey
  let id = Bytes(repeating: 7, count: 32)
  var namedID = Bytes(repeating: 7, count: 32)
  var challenge: Bytes = [1, 2, 3]
  var origin = "https://example.org"
  var rpID = "example.org"
  var flags: AuthenticatorData.Flags = [.userPresent, .userVerified]
  var counters: (stored: UInt32, sent: UInt32) = (4, 5)
  var userHandle: Bytes? = [9]
  var edit = (old: "{", new: "{")
  var trailer: Bytes = []
  var signer: PrivateKey?

  init(_ change: (inout Ceremony) throws -> Void = { _ in }) throws {
    key = try PrivateKey()
    try change(&self)
  }

  func edited(_ text: Bytes) -> Bytes {
    Bytes(String(decoding: text, as: UTF8.self).replacingOccurrences(of: edit.old, with: edit.new).utf8)
  }

  func sign(_ data: Bytes, _ client: Bytes) throws -> Bytes {
    try (signer ?? key).sign(digest: sha256(data + sha256(client)))
  }

  func register() throws -> CredentialRecord {
    let client = edited(try ClientData.creation(challenge: challenge, origin: origin))
    let credential = try AttestedCredential(id: id, publicKey: key.publicKey())
    let data = AuthenticatorData(rpID: rpID, flags: flags, counter: 0, credential: credential)
    let object = AttestationObject(
      authenticatorData: data, statement: .packedSelf(signature: try sign(data.bytes, client)))
    return try verifyRegistration(
      id: namedID, clientData: client, attestation: object.bytes + trailer, challenge: [1, 2, 3], for: party)
  }

  func assert() throws -> ParsedAssertion {
    let client = edited(try ClientData.assertion(challenge: challenge, origin: origin, envelope: envelope))
    let data = AuthenticatorData(rpID: rpID, flags: flags, counter: counters.sent).bytes + trailer
    let parsed = try parseAssertion(
      id: namedID, clientData: client, data: data, signature: sign(data, client), userHandle: userHandle)
    let stored = CredentialRecord(
      id: id, publicKey: try key.publicKey(), counter: counters.stored, isBackupEligible: false)
    return try VerifiedAssertion(
      parsed, challenge: [1, 2, 3], credential: stored, userHandle: [9], for: party
    ).assertion
  }
}

@Suite struct VerifierTests {
  @Test func ourOwnCeremoniesVerify() throws {
    let ceremony = try Ceremony()
    #expect(try ceremony.register().publicKey == ceremony.key.publicKey())
    #expect(try ceremony.assert().clientData.envelope == envelope)
  }

  @Test func bothCeremoniesRefuseEachTampering() throws {
    let cases: [(WebAuthnError, (inout Ceremony) throws -> Void)] = [
      (.wrongChallenge, { $0.challenge = [1, 2] }),
      (.wrongOrigin("https://example.org.test"), { $0.origin += ".test" }),
      (.crossOrigin, { $0.edit = (":false", ":true") }),
      (.crossOrigin, { $0.edit = (":false", #":false,"topOrigin":"https://example.org""#) }),
      (.wrongRelyingParty, { $0.rpID = "example.com" }),
      (.userNotPresent, { $0.flags = .userVerified }),
      (.userNotVerified, { $0.flags = .userPresent }),
      (.inconsistentBackupFlags, { $0.flags.insert(.backedUp) }),
      (.wrongCredential, { $0.namedID[0] = 8 }),
      (.badSignature, { $0.signer = try PrivateKey() }),
    ]
    for (error, change) in cases {
      #expect(throws: error) { try Ceremony(change).register() }
      #expect(throws: error) { try Ceremony(change).assert() }
    }
  }

  @Test func aRegistrationRefusesItsOwnTamperings() {
    #expect(throws: WebAuthnError.wrongType(expected: "webauthn.create")) {
      try Ceremony { $0.edit = (".create", ".get") }.register()
    }
    #expect(throws: WebAuthnError.malformed("attestation object", problem: "has trailing bytes")) {
      try Ceremony { $0.trailer = [0] }.register()
    }
  }

  @Test func anAssertionRefusesItsOwnTamperings() {
    let cases: [(WebAuthnError, (inout Ceremony) -> Void)] = [
      (.wrongType(expected: "webauthn.get"), { $0.edit = (".get", ".create") }),
      (.inconsistentBackupFlags, { $0.flags.insert(.backupEligible) }),
      (.wrongCredential, { $0.userHandle = [8] }),
      (.counterDidNotRise, { $0.counters = (5, 5) }),
      (.counterDidNotRise, { $0.counters = (5, 4) }),
      (.counterDidNotRise, { $0.counters = (5, 0) }),
      (.malformed("authenticator data", problem: "has trailing bytes"), { $0.trailer = [0] }),
      (.newerEnvelope(version: 2), { $0.edit = (#""thumblatch":"#, #""thumblatch":{"v":2},"other":"#) }),
    ]
    for (error, change) in cases { #expect(throws: error) { try Ceremony(change).assert() } }
  }

  @Test func extensionsAreSkippedOnlyWhenFlagged() throws {
    let extended = try Ceremony {
      $0.flags.insert(.init(rawValue: 0x80))
      $0.trailer = CBOR.map([.text("credProtect"): .integer(1)]).encoded
    }
    #expect(try extended.assert().authenticatorData.counter == 5)
  }

  @Test func credentialsMustBeES256WithAnIDOfLawfulLength() throws {
    let key = try PrivateKey().publicKey()
    func parse(idLength: Int = 16, cose: Bytes) throws {
      let head = Bytes(repeating: 0, count: 32) + [0x45] + Bytes(repeating: 0, count: 20)
      let id = Bytes(bigEndian: UInt16(idLength)) + Bytes(repeating: 1, count: idLength)
      _ = try AuthenticatorData(parsing: head + id + cose)
    }
    try parse(cose: key.cose)
    for length in [0, 15, 1024] {
      #expect(throws: WebAuthnError.malformed("credential id", problem: "is not 16 to 1023 bytes long")) {
        try parse(idLength: length, cose: key.cose)
      }
    }
    // The key type, the algorithm and the curve, and then the last byte of y.
    for (index, error) in [
      (2, WebAuthnError.unsupportedAlgorithm), (4, .unsupportedAlgorithm), (6, .unsupportedAlgorithm),
      (76, .malformed("public key", problem: "is not a point on P-256")),
    ] {
      var cose = key.cose
      cose[index] ^= 1
      #expect(throws: error) { try parse(cose: cose) }
    }
  }

  @Test func otherAttestationsAreRefusedByName() throws {
    let data = AuthenticatorData(rpID: "example.org", flags: [], counter: 0).bytes
    let cases: [(String, [CBOR: CBOR], WebAuthnError)] = [
      ("tpm", [:], .unsupportedAttestation("tpm")),
      ("packed", [.text("x5c"): .array([])], .unsupportedAttestation("packed with certificates")),
      ("packed", [.text("alg"): .integer(-257), .text("sig"): .bytes([])], .unsupportedAlgorithm),
      (
        "none", [.text("sig"): .null], .malformed("attestation statement", problem: "does not fit its format")
      ),
    ]
    for (format, members, error) in cases {
      let object = CBOR.map([
        .text("fmt"): .text(format), .text("attStmt"): .map(members), .text("authData"): .bytes(data),
      ])
      #expect(throws: error) { try AttestationObject(parsing: object.encoded) }
    }
  }
}
