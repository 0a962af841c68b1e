import BackendWire
import Cryptography
import FoundationEssentials
import Gatekeeper
import ThumblatchModel

/// The outbox's part of the device's bag.
public struct OutboxState: Codable, Sendable {
  /// How far a payment without an outcome got.
  enum Progress: String, Codable {
    case signed, sent, queued

    var state: PaymentState {
      switch self {
      case .signed: .unsent
      case .sent: .unknown
      case .queued: .queued
      }
    }
  }

  var secret: Secret = .random()
  public private(set) var count: Int = 0
  /// How many have made way for newer ones. Nil for none.
  private var forgotten: Int?
  /// How many of those have left their id behind. Nil for none.
  private var spent: Int?
  /// The XOR of a keyed hash of every payment's lookup value, so that none can be dropped or renamed.
  private(set) var roll: Data = Data(count: 32)
  /// The last payment's counter, and the hash of what the last approval signed.
  var counter: UInt64 = 0
  var head: String = ""
  /// By lookup value. It is here and not in the rows, so that an old row cannot make a sent payment unsent.
  var unsettled: [String: Progress] = [:]
  /// The receipt key that each server last gave, with a challenge or when asked, by its URL. A reset encrypts to it.
  var offeredKeys: [String: PublicKey]?
  /// Nil until offline payments are first used.
  private var offlineState: OfflineState?
  private var confirmedCounters: [String: UInt64]?
  private var lackingBackends: Set<String>?

  /// The backends that have lost payments and have not yet taken them all back.
  var lacking: Set<String> {
    get { lackingBackends ?? [] }
    set { lackingBackends = newValue }
  }

  /// By backend, the highest approval counter up to which it has shown that it lacks nothing.
  public internal(set) var confirmed: [String: UInt64] {
    get { confirmedCounters ?? [:] }
    set { confirmedCounters = newValue }
  }

  public var usesOffline: Bool { offlineState != nil }

  var offline: OfflineState {
    get { offlineState ?? OfflineState() }
    set { offlineState = newValue }
  }

  public var unknownCount: Int { unsettled.count { $0.value == .sent } }

  /// Finds a payment's row without showing its id.
  func lookup(_ id: String) -> String {
    hmacSHA256(key: Label.paymentLookup.derive(from: secret), Array(id.utf8)).hex
  }

  /// How many payments the device has ever had.
  var entered: Int { count + (forgotten ?? 0) }

  func lookups(in states: [PaymentState]) -> [String] {
    unsettled.filter { states.contains($0.value.state) }.map(\.key)
  }

  mutating func noteOffered(_ key: PublicKey, at url: String) {
    offeredKeys = (offeredKeys ?? [:]).merging([url: key]) { $1 }
  }

  mutating func add(_ lookups: [String]) {
    count += lookups.count
    toggleInRoll(lookups)
  }

  var spentCount: Int { spent ?? 0 }

  mutating func forget(_ lookups: [String], keepingIDs kept: Int) {
    spent = spentCount + kept
    (count, forgotten) = (count - lookups.count, (forgotten ?? 0) + lookups.count)
    toggleInRoll(lookups)
    for lookup in lookups { unsettled[lookup] = nil }
  }

  private mutating func toggleInRoll(_ lookups: [String]) {
    let key: Secret = Label.paymentRoll.derive(from: secret)
    roll = Data(lookups.reduce(Bytes(roll)) { zip($0, hmacSHA256(key: key, Array($1.utf8))).map(^) })
  }
}

struct OfflineState: Codable, Sendable {
  struct Key: Codable, Sendable {
    let url: String
    let key: PublicKey
  }

  var queue: OfflineQueue = OfflineQueue()
  /// Each backend's receipt key, by the name of its section.
  var keys: [String: Key] = [:]
  /// The hash of the last offline receipt, by the name of its backend's key.
  var heads: [String: String] = [:]
}

/// A payment as the outbox keeps it.
public struct PaymentRecord: Codable, Sendable {
  /// What is left of the fields that only the backend may read: enough to recognise a repeat.
  struct Hidden: Codable, Sendable {
    let names: Set<String>
    let digest: String
  }

  public internal(set) var payment: Payment
  public let backend: String
  /// The Unix user who asked.
  public let user: UInt32
  /// The random key by which a backend recognises a repeat.
  public let idempotencyKey: String
  /// Every signature made for it. A payment that could not be sent is signed again on the next try.
  public internal(set) var approvals: [SignedApproval]
  /// Who made the last try.
  public internal(set) var payer: Payer
  var outcome: PaymentState.Outcome?
  /// Who said what the outcome was, where the backend did not.
  public internal(set) var resolvedBy: OperatorID?
  public internal(set) var wasOffline: Bool?
  var hidden: Hidden?
  /// The outbox's `entered` when this was last written. Nil in a record of format 1.
  var enteredAtChange: Int?
  /// The outbox's counter at the last try, signed or not. Nil in a record of an earlier format.
  var counterAtTry: UInt64?

  /// Its place in the device's chain. An unsigned record of an earlier format comes before all others.
  var counter: UInt64 { counterAtTry ?? approvals.last?.facts.counter ?? 1 }
}

public struct Payer: Codable, Sendable {
  public struct Manager: Codable, Sendable {
    public let name: String
    public let publicKey: PublicKey
  }

  public let `operator`: OperatorID
  public let name: String
  /// Who the operator was signed in as.
  public let account: String?
  /// The backend's, at the time. No other server can say what became of the payment.
  public let url: String
  public let method: ProofMethod
  public let time: Int64
  /// Who gave the proof in the operator's place, and co-signed.
  public internal(set) var manager: Manager?
  /// Set in place of `account` where the device vouched for the operator.
  public internal(set) var vouched: VouchedPayer?
}

/// What the vault contributes to an approval.
public struct ApprovalFacts: Codable, Sendable {
  public let payer: Payer
  /// `generation << 32 | sequence`, which a restored database cannot repeat.
  public let counter: UInt64
  /// The SHA-256, in hex, of the statement that the device approved before this one.
  public let previous: String
  public let time: Int64
  public let clockTrusted: Bool
}

/// What an approval key signs: `prefix ‖ SHA-256(statement)`. In WebAuthn's terms these are the
/// authenticator data and the client data.
public struct Statement: Codable, Sendable {
  public let prefix: Data
  public let text: Data

  public init(prefix: Bytes, text: Bytes) {
    self.prefix = Data(prefix)
    self.text = Data(text)
  }
}

public struct SignedApproval: Codable, Sendable {
  public let facts: ApprovalFacts
  public let credential: Item.Credential
  public let publicKey: PublicKey
  public let statement: Statement
  public let signature: Data
}
