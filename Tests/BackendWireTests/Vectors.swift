import BackendWire
import Cryptography
import Foundation
import TestSupport
import Testing
import ThumblatchModel

let vectorsPath = testData("vectors/webauthn-l3-es256.json")
let needsVectors: ConditionTrait = .enabled(
  if: vectorsPath != nil, "needs vectors under THUMBLATCH_TEST_DATA")

/// A registration and an authentication from the W3C's test vectors.
struct Vector: Decodable {
  static let names = [
    "none-es256", "packed-self-es256", "none-es256-crossOrigin", "none-es256-topOrigin",
    "none-es256-long-credential-id",
  ]
  /// The vectors vary the UV flag, and two of them run inside another page.
  static let party = RelyingParty(
    id: "example.org", origin: "https://example.org", requiresUserVerification: false,
    embedding: .allowed(topOrigins: ["https://example.com"]))

  let name: String
  private let registration: [String: String]
  private let authentication: [String: String]

  static func named(_ name: String) throws -> Vector {
    struct File: Decodable { let vectors: [Vector] }
    let text = try Data(contentsOf: URL(filePath: try #require(vectorsPath)))
    return try #require(try JSON.decode(File.self, from: Bytes(text)).vectors.first { $0.name == name })
  }

  func made(_ member: String) throws -> Bytes { try #require(registration[member].flatMap(Bytes.init(hex:))) }
  func used(_ member: String) throws -> Bytes {
    try #require(authentication[member].flatMap(Bytes.init(hex:)))
  }

  func register(for party: RelyingParty = party) throws -> CredentialRecord {
    try verifyRegistration(
      id: made("credential_id"), clientData: made("clientDataJSON"), attestation: made("attestationObject"),
      challenge: made("challenge"), for: party)
  }

  /// The key as an RFC 5915 ECPrivateKey on P-256.
  func privateKey() throws -> PrivateKey {
    let der = "30310201010420\(try made("credential_private_key").hex)a00a06082a8648ce3d030107"
    return try PrivateKey(der: Secret(try #require(Bytes(hex: der))))
  }
}

func verifyRegistration(
  id: Bytes, clientData: Bytes, attestation: Bytes, challenge: Bytes, for party: RelyingParty
) throws -> CredentialRecord {
  let raw = RegistrationRequest(
    id: Base64URL(id), rawId: Base64URL(id),
    response: .init(clientDataJSON: Base64URL(clientData), attestationObject: Base64URL(attestation)))
  return try VerifiedRegistration(ParsedRegistration(raw), challenge: challenge, for: party).credential
}

func parseAssertion(
  id: Bytes, clientData: Bytes, data: Bytes, signature: Bytes, userHandle: Bytes? = nil
) throws -> ParsedAssertion {
  let response = AssertionRequest.Response(
    clientDataJSON: Base64URL(clientData), authenticatorData: Base64URL(data),
    signature: Base64URL(signature),
    userHandle: userHandle.map(Base64URL.init))
  return try ParsedAssertion(AssertionRequest(id: Base64URL(id), rawId: Base64URL(id), response: response))
}
