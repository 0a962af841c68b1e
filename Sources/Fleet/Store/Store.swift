import Synchronization
import ThumblatchModel

/// What a database must do. The rules live above it, so that every database follows the same ones.
///
/// Lookups pass over whatever has expired by `now`.
protocol Store: AnyObject {
  /// Runs `body` as if nothing else ran. All that it did is on disk when this returns, or none if it throws.
  func transaction<Value>(_ body: () throws -> Value) throws -> Value
  /// Runs `body`, which only reads, on one state of the data. It holds up no other process.
  func snapshot<Value>(_ body: () throws -> Value) throws -> Value
  func removeExpired(at now: Moment) throws

  func add(_ account: Account) throws
  func account(id: String) throws -> Account?
  func account(named name: String) throws -> Account?
  func accounts() throws -> [Account]
  func saveBalance(of account: Account) throws

  func loginFailures(for name: TokenHash, at now: Moment) throws -> LoginFailures?
  func save(_ failures: LoginFailures, for name: TokenHash) throws
  func removeLoginFailures(for name: TokenHash) throws

  func save(_ family: Family) throws
  /// With all its tokens.
  func remove(_ family: Family) throws
  func add(_ token: Token) throws
  func token(_ hash: TokenHash, kind: Token.Kind, at now: Moment) throws -> (Token, Family)?

  func add(_ challenge: Challenge, expires: Moment) throws
  /// Removes the challenge. False if it was not there.
  func spend(_ challenge: Challenge, at now: Moment) throws -> Bool

  /// False if the credential id is taken, even by a revoked enrollment.
  func add(_ enrollment: Enrollment) throws -> Bool
  /// Those that are not revoked, oldest first.
  func enrollments(of account: Account) throws -> [Enrollment]
  func enrollment(of account: Account, credentialID: Bytes) throws -> Enrollment?
  func saveCounter(_ counter: UInt32, of enrollment: Enrollment) throws
  /// Also ends its unspent approvals. False if the account has no such enrollment.
  func revokeEnrollment(id: String, of account: Account, at now: Moment) throws -> Bool

  func addApproval(_ token: TokenHash, of account: Account, proof: Proof, expires: Moment) throws
  /// Removes the approval. Nil if it was not there.
  func spendApproval(_ token: TokenHash, of account: Account, at now: Moment) throws -> Proof?

  func add(_ payment: PaymentRecord) throws
  func payment(of account: Account, key: String) throws -> PaymentRecord?
  /// Newest first.
  func payments(of account: Account, matching filter: PaymentFilter) throws -> [PaymentRecord]
}

/// The backend's data, for any thread. It lends its store to one transaction at a time.
public final class Books: Sendable {
  private let store: Mutex<any Store>

  /// Opens an SQLite file, which other processes may have open too.
  public init(path: String, create: Bool) throws {
    store = Mutex(try SQLiteStore(path: path, create: create))
  }

  func transaction<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    try store.withLock { store in try store.transaction { try body(store) } }
  }

  func snapshot<Value: Sendable>(_ body: @Sendable (any Store) throws -> Value) throws -> Value {
    try store.withLock { store in try store.snapshot { try body(store) } }
  }
}
