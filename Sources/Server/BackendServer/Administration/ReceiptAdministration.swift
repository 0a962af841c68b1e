import BackendWire
import ThumblatchModel

/// What the administrator can do with receipts and managers' keys.
public struct ReceiptAdministration: Sendable {
  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// The offline receipts of one device or of all, in the order of their arrival.
  public func receipts(of device: String?, onlyFlagged: Bool, onlyHeld: Bool) throws -> [ReceiptRecord] {
    try database.snapshot { store in
      try store.receipts.all(of: Self.known(device, in: store), onlyFlagged: onlyFlagged, onlyHeld: onlyHeld)
    }
  }

  /// By a payment's id, or by an offline receipt's hash.
  public func receipt(_ id: String) throws -> Receipt {
    try database.snapshot { store in
      if let record = try store.receipts.find(hash: id.trimmed) { return record.proof.receipt }
      guard let payment = try store.payments.find(id: id.trimmed) else {
        throw ThumblatchError(
          .notFound, "No payment has the id \(id.quoted), and no receipt has it as its hash.")
      }
      guard let proof = payment.proof else {
        throw ThumblatchError(.notFound, "The account's PIN paid this, so nothing was signed.")
      }
      return proof.receipt
    }
  }

  /// Enters all of these receipts as held, or none. One that is known already stays as it is.
  public func hold(imported receipts: [(text: Bytes, line: Int)]) throws -> [ReceiptRecord] {
    let now: Moment = .now
    return try database.transaction { store in
      let intake = try ReceiptIntake(in: store, serving: nil)
      return try receipts.map { text, line in
        do {
          let reading: ReceiptIntake.Reading = try intake.read(text, at: now)
          return try store.receipts.find(hash: reading.receipt.hash)
            ?? intake.enter(
              reading, from: store.devices.require(id: reading.receipt.device), in: store, at: now
            )
            .0
        } catch {
          guard let cause = (error as? Refusal)?.message ?? (error as? ThumblatchError)?.message else {
            throw error
          }
          throw ThumblatchError(.invalidRequest, "Nothing was imported. Line \(line): \(cause)")
        }
      }
    }
  }

  /// Ends a hold. A receipt that is released is settled like any other, and so may still fail.
  public func decide(receipt hash: String, release: Bool) throws -> ReceiptRecord {
    try database.transaction { store in
      guard var receipt = try store.receipts.find(hash: hash.trimmed),
        let enrollment = try store.credentials.anyEnrollment(credentialID: receipt.proof.credentialID)
      else {
        throw ThumblatchError(
          .notFound, "No receipt has the hash \(hash.quoted). \"receipt list --held\" shows those that wait.")
      }
      guard receipt.status == .pending else {
        throw ThumblatchError(.alreadyExists, "The receipt is not held: it has \(receipt.status.rawValue).")
      }
      guard try !release || !store.receipts.holdsTopUp(refundedBy: receipt.proof.envelope) else {
        throw ThumblatchError(
          .notPermitted, "The top-up that this refunds is held too. Decide on that first.")
      }
      _ = try store.postToLedger(
        &receipt, by: enrollment, refusal: release ? nil : "The administrator declined it.", hold: nil,
        at: .now)
      try store.receipts.saveOutcome(of: receipt)
      return receipt
    }
  }

  public func managers(on device: String?) throws -> [ManagerRecord] {
    try database.snapshot { try $0.managers.all(on: Self.known(device, in: $0)) }
  }

  private static func known(_ id: String?, in store: Store) throws -> String? {
    try id.map { try store.devices.require(id: $0).id }
  }
}
