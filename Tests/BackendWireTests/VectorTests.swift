import BackendWire
import Cryptography
import Testing
import ThumblatchModel

@Suite(needsVectors) struct VectorTests {
  func authenticate(_ vector: Vector, _ parts: [Bytes], as credential: CredentialRecord) throws {
    let parsed = try parseAssertion(
      id: credential.id, clientData: parts[0], data: parts[1], signature: parts[2])
    _ = try VerifiedAssertion(
      parsed, challenge: vector.used("challenge"), credential: credential, userHandle: [1], for: Vector.party)
  }

  @Test(arguments: Vector.names) func thePairVerifiesUntilAnyByteOfTheAssertionChanges(name: String) throws {
    let vector = try Vector.named(name)
    let credential = try vector.register()
    #expect(try credential.publicKey == vector.privateKey().publicKey())
    let parts = try ["clientDataJSON", "authenticatorData", "signature"].map(vector.used)
    try authenticate(vector, parts, as: credential)
    for part in parts.indices {
      for index in parts[part].indices {
        var altered = parts
        altered[part][index] ^= 1
        #expect(throws: WebAuthnError.self) { try authenticate(vector, altered, as: credential) }
      }
    }
  }

  @Test func selfAttestationCoversEveryByte() throws {
    let vector = try Vector.named("packed-self-es256")
    let parts = try ["credential_id", "clientDataJSON", "attestationObject"].map(vector.made)
    for part in parts.indices {
      for index in parts[part].indices {
        var altered = parts
        altered[part][index] ^= 1
        #expect(throws: WebAuthnError.self) {
          try verifyRegistration(
            id: altered[0], clientData: altered[1], attestation: altered[2],
            challenge: vector.made("challenge"),
            for: Vector.party)
        }
      }
    }
  }

  @Test(arguments: zip(Vector.names, [(0x19, 0x19), (0x1d, 0x09), (0x05, 0x05), (0x01, 0x05), (0x09, 0x0d)]))
  func theBuildersReproduceItsBytes(name: String, flags: (made: Int, used: Int)) throws {
    let vector = try Vector.named(name)
    let credential = try AttestedCredential(
      aaguid: vector.made("aaguid"), id: vector.made("credential_id"),
      publicKey: vector.privateKey().publicKey())
    let made = AuthenticatorData(
      rpID: "example.org", flags: .init(rawValue: UInt8(flags.made)), counter: 0, credential: credential)
    // Signatures have random nonces, so the vector's own is put back in.
    let statement = try AttestationObject(parsing: vector.made("attestationObject")).statement
    #expect((statement == .none) == name.hasPrefix("none"))
    #expect(
      try AttestationObject(authenticatorData: made, statement: statement).bytes
        == vector.made("attestationObject"))
    let used = AuthenticatorData(rpID: "example.org", flags: .init(rawValue: UInt8(flags.used)), counter: 0)
    #expect(try used.bytes == vector.used("authenticatorData"))
  }

  @Test func clientDataIsWrittenAsTheStandardWritesIt() throws {
    let vector = try Vector.named("none-es256-long-credential-id")
    let origin = "https://example.org"
    #expect(
      try ClientData.creation(challenge: vector.made("challenge"), origin: origin)
        == vector.made("clientDataJSON"))
    let assertion = try ClientData.assertion(
      challenge: vector.used("challenge"), origin: origin, envelope: envelope)
    #expect(try assertion.starts(with: vector.used("clientDataJSON").dropLast() + #","thumblatch":{"#.utf8))
  }

  @Test func policyDecidesTheRest() throws {
    let strict = RelyingParty(id: "example.org", origin: "https://example.org")
    _ = try Vector.named("packed-self-es256").register(for: strict)
    #expect(throws: WebAuthnError.userNotVerified) { try Vector.named("none-es256").register(for: strict) }
    for name in ["none-es256-crossOrigin", "none-es256-topOrigin"] {
      #expect(throws: WebAuthnError.crossOrigin) { try Vector.named(name).register(for: strict) }
    }
    let elsewhere = RelyingParty(
      id: strict.id, origin: strict.origin, requiresUserVerification: false,
      embedding: .allowed(topOrigins: ["https://example.net"]))
    #expect(throws: WebAuthnError.crossOrigin) {
      try Vector.named("none-es256-topOrigin").register(for: elsewhere)
    }
  }
}
