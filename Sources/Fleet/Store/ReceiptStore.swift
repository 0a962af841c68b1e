import BackendWire
import Cryptography
import ThumblatchModel

/// Offline receipts, devices' counters, managers' keys and refunds.
protocol ReceiptStore: AnyObject {
  /// With its flags. It closes the gaps that waited for it.
  func add(_ receipt: ReceiptRecord) throws
  func saveOutcome(of receipt: ReceiptRecord) throws
  func receipt(hash: String) throws -> ReceiptRecord?
  /// Oldest first.
  func receipts(of device: String?, onlyFlagged: Bool, onlyHeld: Bool) throws -> [ReceiptRecord]
  /// The device's receipts that are `previous`, follow it, or have the key.
  func neighbors(on device: String, previous: String, key: String) throws -> [ChainNeighbor]
  /// Whether this is a refund of a top-up whose receipt is held.
  func holdsTopUp(refundedBy envelope: Envelope) throws -> Bool
  func countHeldReceipts(on device: String) throws -> Int64
  func flags(ofReceipt hash: String) throws -> [ChainFlag]

  /// Gives a counter to the approval with this hash, unless it is taken. Returns the one that has it.
  func claim(counter: String, on device: String, for hash: String, isOffline: Bool) throws -> (
    hash: String, isOffline: Bool
  )
  /// Finds a revoked one too.
  func anyEnrollment(credentialID: Bytes) throws -> Enrollment?

  /// When its owner left, if they have.
  func disabling(ofAccount id: String) throws -> Moment?

  func add(_ manager: ManagerRecord) throws
  func hasManager(named name: String, key: PublicKey, on device: String) throws -> Bool
  func countManagers(on device: String, since start: Moment) throws -> Int64
  /// Oldest first.
  func managers(on device: String?) throws -> [ManagerRecord]

  func payment(id: String) throws -> PaymentRecord?
  func addRefund(_ refund: PaymentRecord, of original: PaymentRecord) throws
  /// In minor units.
  func refunded(of original: PaymentRecord) throws -> Int64
}
