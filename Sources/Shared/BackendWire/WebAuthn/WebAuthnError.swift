import ThumblatchModel

/// Why a registration or an assertion is refused.
public enum WebAuthnError: Error, Equatable, CustomStringConvertible {
  /// The part, and what is wrong with it.
  case malformed(String, problem: String)
  case newerEnvelope(version: Int)
  case wrongType(expected: String)
  case wrongChallenge
  case wrongOrigin(String)
  case crossOrigin
  case wrongRelyingParty
  case userNotPresent
  case userNotVerified
  case inconsistentBackupFlags
  case unsupportedAlgorithm
  case unsupportedAttestation(String)
  case wrongCredential
  case badSignature
  case counterDidNotRise

  public var description: String {
    switch self {
    case .malformed(let part, let problem): "The \(part) \(problem)."
    case .newerEnvelope(let version):
      "The envelope has version \(version), and this verifier reads up to \(Envelope.version). Upgrade it."
    case .wrongType(let expected): "The client data's type is not \(expected)."
    case .wrongChallenge: "The client data answers another challenge."
    case .wrongOrigin(let origin): "The origin \(origin.quoted) is not the relying party's."
    case .crossOrigin: "The request was made inside a page of another origin, which is not allowed."
    case .wrongRelyingParty: "The authenticator data is for another relying party id."
    case .userNotPresent: "The authenticator did not find the user present."
    case .userNotVerified: "The authenticator did not verify the user."
    case .inconsistentBackupFlags: "The backup flags contradict each other or the registration."
    case .unsupportedAlgorithm: "The algorithm is not supported. Use ES256 (-7) on P-256."
    case .unsupportedAttestation(let kind):
      "The attestation \(kind.quoted) is not supported. Use none, or packed self attestation."
    case .wrongCredential: "The credential id or the user handle is not the expected one."
    case .badSignature: "The signature does not match."
    case .counterDidNotRise:
      "The signature counter did not go up, so the key may have been copied or restored. Register again."
    }
  }
}
