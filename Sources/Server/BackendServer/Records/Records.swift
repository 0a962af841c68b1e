import BackendWire
import Cryptography
import FoundationEssentials
import Posix
import ThumblatchModel

/// A reading of the server's wall clock. Unlike the boot clock, it means the same after a restart.
public struct Moment: Comparable, Sendable {
  let unixMilliseconds: Int64

  static var now: Moment { Moment(unixMilliseconds: Int64(Date().timeIntervalSince1970 * 1000)) }

  /// RFC 3339.
  public var timestamp: String { WallClock.timestamp(unixSeconds) }
  var unixSeconds: Int64 { unixMilliseconds / 1000 }

  public static func < (left: Moment, right: Moment) -> Bool {
    left.unixMilliseconds < right.unixMilliseconds
  }

  static func + (start: Moment, span: Duration) -> Moment {
    Moment(unixMilliseconds: start.unixMilliseconds + span.wholeMilliseconds)
  }

  static func - (left: Moment, right: Moment) -> Duration {
    .milliseconds(left.unixMilliseconds - right.unixMilliseconds)
  }
}

/// All that is kept of a token: its SHA-256.
struct TokenHash: Equatable {
  let bytes: Bytes
}

extension Secret {
  static func newToken() -> Secret { Secret(text: randomBytes(32).base64URL) }
  var hashed: TokenHash { TokenHash(bytes: sha256(bytes)) }
}

/// A name for a new record, which says nothing about it or about how many there are.
func newID() -> String { randomBytes(16).hex }

public struct Account: Sendable {
  /// Also its WebAuthn user handle, in UTF-8.
  let id: String
  public let name: String
  let password: PasswordHash
  public internal(set) var balance: Money
  /// Pays a top-up in place of a signature.
  var pin: PasswordHash?

  static func folded(_ name: String) -> String { DeviceAPI.folded(account: name) }
}

/// One sign-in. Every access and refresh token that descends from it belongs to it, and ends with it.
struct LoginSession {
  let id: String
  let account: String
  /// The refresh token that was last exchanged.
  var lastUsed: TokenHash?
  var expires: Moment
  /// Whether each refresh puts `expires` off.
  var isRemembered: Bool = true
  /// The challenge key that opened it. Nil if a password or a device did.
  var key: String?
  /// The device that it is known to be on.
  var device: String?
  /// Whom that device vouched for, and in which branch of its runs. Such a login can only pay.
  var person: String?
  var branch: Int64?
}

/// The caller of a route that takes an access token.
struct Login {
  let account: Account
  let session: LoginSession
}

/// A login that a key of the `challenge` dialect opened.
struct KeyLogin {
  let login: Login
  let key: ChallengeKey
}

/// An access or refresh token of a `LoginSession`.
struct Token {
  enum Kind: String {
    case access, refresh
  }

  let hash: TokenHash
  let kind: Kind
  let session: String
  /// The refresh token that was exchanged for this one.
  let parent: TokenHash?
  let expires: Moment
}

/// Recent wrong passwords for one name, whether or not an account has it, or wrong PINs for one account.
struct LoginFailures {
  let count: Int64
  let latest: Moment
  let expires: Moment
}

/// A WebAuthn challenge that an account has fetched.
struct Challenge {
  enum Purpose: String {
    case registration, assertion
  }

  let bytes: Bytes
  let account: String
  let purpose: Purpose
}

/// A WebAuthn credential that an account has registered.
struct Enrollment {
  let id: String
  let account: String
  let credential: CredentialRecord
  let deviceName: String?
  let platform: String?
  let enrolled: Moment
  /// The device that it is known to be on.
  var device: String?
  /// Whom that device made it for. Nil if a password login registered it.
  var person: String?
  var revoked: Moment?

  /// A key that no sign-in is known to have registered is kept only as evidence, and is revoked from the start.
  var wasNeverValid: Bool { revoked == enrolled }
}

/// A verified assertion, kept whole so that anyone can check it again.
public struct Proof: Sendable {
  public let credentialID: Bytes
  public let publicKey: PublicKey
  public let clientData: Bytes
  public let authenticatorData: Bytes
  public let signature: Bytes
  /// The one inside `clientData`.
  public let envelope: Envelope
}

public struct PaymentRecord: Sendable {
  public enum Status: String, Keyword {
    case completed, failed
  }

  public let id: String
  /// The account just after this payment.
  public let account: Account
  /// The idempotency key.
  public let key: String
  public let amount: Money
  /// The top-up's payee and fields.
  let members: [String: String]
  /// Why it was declined; nil if it was paid.
  public let refusal: String?
  /// Nil if the account's PIN paid.
  public let proof: Proof?
  public let created: Moment

  public var status: Status { refusal == nil ? .completed : .failed }
  public var payee: String { members[TopUpRequest.payeeMember] ?? "" }
}

/// Which payments to list.
struct PaymentFilter {
  var status: String?
  var from: Moment?
  var before: Moment?
  var device: String?
  var offset: Int64 = 0
  var limit: Int64 = .max
}
