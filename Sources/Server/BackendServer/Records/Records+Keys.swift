import BackendWire
import Cryptography
import ThumblatchModel

/// One person's key in the `challenge` dialect, which calls it a device.
struct ChallengeKey {
  /// What a client says about the key that it registers.
  struct Claim: Codable {
    let id: String
    let fingerprint: String
    let publicKey: PublicKey
    let name: String
    let type: String
  }

  let claim: Claim
  let account: String
  /// The device that it is on, if one has said so.
  let device: String?
  var pushAddress: String?
  let created: Moment
  var lastUsed: Moment?

  var id: String { claim.id }
}

/// A key of either dialect.
public struct KeyRecord: Sendable {
  public enum Dialect: String, Keyword {
    case challenge, webauthn
  }

  public let id: String
  public let dialect: Dialect
  let account: String
  public let accountName: String
  public let name: String?
  public let publicKey: PublicKey
  public let device: String?
  public let created: Moment
  public internal(set) var revoked: Moment?
}

/// A registration or a sign-in of the `challenge` dialect that waits for its signature.
struct Ceremony {
  enum Purpose: String {
    case register, login
  }

  let id: String
  let purpose: Purpose
  /// The id of the login session that registers, or of the key that signs in.
  let owner: String
  /// As `BoundChallenge` made it.
  let challenge: String
  /// The key that is being registered.
  let candidate: ChallengeKey.Claim?
  let expires: Moment
}

public struct ConfirmationRecord: Sendable {
  public enum Outcome: Sendable {
    case approved(signature: Bytes, form: SignedForm)
    case rejected(reason: String?)
  }

  public struct Verdict: Sendable {
    public let outcome: Outcome
    public let key: String
    public let publicKey: PublicKey
    public let time: Moment
  }

  let account: String
  public let accountName: String
  public let binding: ActionBinding
  /// The very text that the challenge commits to.
  public let bindingText: String
  /// As `BoundChallenge` made it.
  public let challenge: String
  public let created: Moment
  let expires: Moment
  public internal(set) var verdict: Verdict?

  public var id: String { binding.confirmationId }
  public var state: ChallengeAPI.ConfirmationState { state(at: .now) }

  func state(at now: Moment) -> ChallengeAPI.ConfirmationState {
    switch verdict?.outcome {
    case .approved: .approved
    case .rejected: .rejected
    case nil: now < expires ? .pending : .expired
    }
  }
}
