import BackendWire
import Posix
import ThumblatchModel

/// Checks an offline receipt and enters it in the database.
struct ReceiptIntake: Sendable {
  private static let mostHeld: Int64 = 1000

  let key: ReceiptKey
  private let keyName: String
  /// Nil for an import, where every receipt is held and the administrator takes the place of the server's rules.
  private let settings: ServerSettings?

  /// The first call creates the backend's receipt key, so `store` must be a transaction and not a snapshot.
  init(in store: Store, serving settings: ServerSettings?) throws {
    (key, self.settings) = (try ReceiptKey(in: store), settings)
    keyName = key.publicKey.receiptKeyName
  }

  struct Reading {
    let receipt: ReceiptRecord
    /// Why it can never be paid. It is stored all the same, so that the device's chain has no gap.
    let refusal: String?
  }

  func read(_ body: Bytes, at now: Moment) throws -> Reading {
    do {
      let checked = try CheckedReceipt(Receipt(parsing: body))
      let (receipt, envelope): (Receipt, Envelope) = (checked.receipt, checked.envelope)
      guard let offline = envelope.offline else { throw Self.invalid("This approval was not made offline.") }
      guard offline.backend == keyName else {
        throw Self.invalid("The receipt is for another backend's key.")
      }
      if let settings { try checked.check(for: settings.party) }
      try envelope.checkForm()
      var opened: Envelope = envelope
      var refusal: String?
      do {
        opened = try key.open(envelope)
        try opened.checkAction()
      } catch let fault as Refusal {
        refusal = fault.message
      }
      let proof = Proof(
        credentialID: receipt.credentialId.bytes, publicKey: receipt.publicKey,
        clientData: receipt.clientData.bytes, authenticatorData: receipt.authenticatorData.bytes,
        signature: receipt.signature.bytes, envelope: envelope)
      let members: [String: String] = key.stored(
        opened.fields.merging([TopUpRequest.payeeMember: envelope.payee]) { $1 }, key: envelope.id,
        signedIn: envelope)
      return Reading(
        receipt: ReceiptRecord(hash: receipt.hash, proof: proof, members: members, received: now),
        refusal: refusal)
    } catch let error as ThumblatchError {
      throw Self.invalid(error.message)
    } catch let error as WebAuthnError {
      throw Self.invalid(error.description)
    } catch let refusal as Refusal {
      throw Self.invalid(refusal.message)
    }
  }

  func enter(_ reading: Reading, from device: DeviceRecord, in store: Store, at now: Moment)
    throws
    -> (ReceiptRecord, PaymentRecord?)
  {
    var receipt: ReceiptRecord = reading.receipt
    let envelope: Envelope = receipt.proof.envelope
    guard let enrollment = try store.credentials.anyEnrollment(credentialID: receipt.proof.credentialID),
      enrollment.credential.publicKey == receipt.proof.publicKey,
      // In an import, nothing but its key says which device made it.
      enrollment.device == device.id || (enrollment.device == nil && settings != nil)
    else { throw Self.invalid("The key that signed the receipt is not registered on this device.") }
    let hold: String? = try reasonToHold(envelope, signedBy: enrollment, on: device, in: store).map {
      "It is held for the administrator: \($0)."
    }
    guard try hold == nil || settings == nil || store.receipts.countHeld(on: device.id) < Self.mostHeld else {
      throw Refusal.deviceLimit("\(Self.mostHeld) receipts held for the administrator")
    }
    let (flags, repeatsCounter) = try store.placeInChain(receipt)
    receipt.flags = flags
    let refusal: String? =
      try repeatsCounter
      ? envelope.repeatedCounter
      : reading.refusal ?? settings?.managers.objection(to: envelope, from: device.id, in: store)
    let payment: PaymentRecord? = try store.postToLedger(
      &receipt, by: enrollment, refusal: refusal, hold: hold, at: now)
    try store.receipts.add(receipt)
    return (receipt, payment)
  }

  /// Why the administrator must decide on this receipt, if they must. The envelope's time comes from the device's
  /// own clock, so it cannot excuse a receipt from a revoked device.
  private func reasonToHold(
    _ envelope: Envelope, signedBy key: Enrollment, on device: DeviceRecord, in store: Store
  ) throws -> String? {
    /// Nil if nothing has ended, or if a trusted clock dates the receipt before the end.
    func doubt(about end: Moment?, when event: String) -> String? {
      guard let end else { return nil }
      guard envelope.clockTrusted, let signed = WallClock.unixSeconds(parsing: envelope.time) else {
        return "no trusted clock shows that it was signed before \(event)"
      }
      return signed < end.unixSeconds ? nil : "it was signed after \(event)"
    }
    guard let settings else { return "it was imported from a file" }
    if device.revoked != nil { return "the device was revoked" }
    if try settings.isJoinedOnly && store.devices.joined(device: device.id) == nil {
      return "the device has not joined the fleet"
    }
    if key.revoked != nil, key.device == nil {
      return "its key was revoked, and is not known to be this device's"
    }
    let ends: [(Moment?, String)] = try [
      (key.revoked, "its key was revoked"),
      (store.accounts.disabledSince(account: key.account), "the account's owner left"),
      (store.departure(of: envelope.operator, from: device.id), "its operator left"),
      (store.departure(ofManagerIn: envelope), "its manager left"),
    ]
    if let reason = ends.compactMap({ doubt(about: $0, when: $1) }).first { return reason }
    return try store.receipts.holdsTopUp(refundedBy: envelope) ? "so is the top-up that it refunds" : nil
  }

  private static func invalid(_ cause: String) -> Refusal { Refusal(.receiptInvalid, cause) }
}
