import BackendWire
import Cryptography
import ThumblatchModel

/// A payment that a device has handed in, whatever became of it: an offline receipt, or one that the backend had lost.
public struct ReceiptRecord: Sendable {
  public enum Status: String, Keyword {
    case completed, failed
    /// Held until the administrator releases or declines it.
    case pending
  }

  public let hash: String
  /// Nil if nothing was signed. The envelope is then only the device's word.
  public let proof: Proof?
  public let envelope: Envelope
  /// The payee and the fields, with hashes for the sealed ones.
  let members: [String: String]
  public let received: Moment
  public internal(set) var status: Status = .pending
  /// Why it failed or is held.
  public internal(set) var reason: String?
  /// The id of its payment. Nil if it has not reached the ledger.
  public internal(set) var payment: String?
  public internal(set) var flags: [ChainFlag] = []
  /// How its device says that it stands. Nil for a receipt that only waits in the device's queue.
  public internal(set) var claimed: DeviceAPI.ClaimedState?
  /// The folded name of the account that paid, and the payment's id, as its device gives them.
  public internal(set) var claimedAccount: String?
  var claimedPayment: String?

  public var device: String { envelope.device }
}

extension ReceiptRecord {
  init(hash: String, proof: Proof, members: [String: String], received: Moment) {
    self.init(hash: hash, proof: proof, envelope: proof.envelope, members: members, received: received)
  }
}

/// A fault in a device's chain of offline receipts, as seen from one of them.
public struct ChainFlag: Encodable, Sendable {
  public enum Kind: String, Keyword {
    /// `other`, which it follows, has not come.
    case gap
    /// `other` follows the same receipt.
    case fork
    /// `other` has its counter or its id.
    case replay
  }

  public let kind: Kind
  /// The hash of an approval.
  public let other: String
}

/// A receipt that bears on another's place in the chain.
struct ChainNeighbor {
  let hash: String
  /// Nil unless it was made offline.
  let previous: String?
  let key: String
}

public struct ManagerRecord: Sendable {
  public let device: String
  public let name: String
  public let publicKey: PublicKey
  public let registered: Moment
}

extension Proof {
  public var receipt: Receipt {
    Receipt(
      credentialID: credentialID, publicKey: publicKey, clientData: clientData,
      authenticatorData: authenticatorData, signature: signature)
  }
}

extension PaymentRecord {
  public var action: String { proof?.envelope.action ?? Envelope.topUpAction }
}
