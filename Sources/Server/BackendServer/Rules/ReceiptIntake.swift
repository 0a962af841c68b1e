import BackendWire
import Posix
import ThumblatchModel

/// Checks a receipt and enters it in the database.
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
    var receipt: ReceiptRecord
    /// Why it can never be paid. It is stored all the same, so that the device's chain has no gap.
    let refusal: String?
    /// Why it may not be meant for this server. Only a claim is taken in spite of that.
    var doubt: String?
    var isClaim: Bool = false
  }

  /// A claim or an import may be an online approval.
  func read(_ body: Bytes, isClaim: Bool = false, at now: Moment) throws -> Reading {
    do {
      let checked = try CheckedReceipt(Receipt(parsing: body))
      let (receipt, envelope): (Receipt, Envelope) = (checked.receipt, checked.envelope)
      guard envelope.offline != nil || isClaim || settings == nil else {
        throw Self.invalid("This approval was not made offline.")
      }
      var doubt: String?
      do {
        guard (envelope.offline?.backend ?? keyName) == keyName else {
          throw Self.invalid("The receipt is for another backend's key.")
        }
        if let settings { try checked.check(for: settings.party) }
      } catch  where isClaim && Envelope.knownActions.contains(envelope.action) {
        doubt = "it was signed for another receipt key, origin or relying party than the server has now"
      }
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
        refusal: doubt == nil ? refusal : nil, doubt: doubt, isClaim: isClaim)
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
    let envelope: Envelope = receipt.envelope
    try store.enrollVouchedKey(of: &receipt, from: device, at: now)
    let signer: Enrollment? = try store.enrollment(behind: receipt)
    guard signer != nil || envelope.vouched != nil || reading.isClaim || settings == nil else {
      throw Refusal.keyNotOnDevice
    }
    let (flags, repeatsCounter) = try store.placeInChain(receipt, from: device)
    receipt.flags = flags
    var hold: String? = try reading.doubt ?? reasonToHold(envelope, signedBy: signer, on: device, in: store)
    if hold == nil, repeatsCounter {
      hold = "the device has used the counter \(envelope.counter) before, so its disk was copied or put back"
    }
    let refusal: String? =
      try reading.refusal ?? settings?.managers.objection(to: envelope, from: device.id, in: store)
    // An account that only the device names says nothing against the receipt.
    let account: Account? = try signer == nil ? nil : store.payer(of: receipt)
    if hold == nil, refusal == nil, let account {
      hold = try store.reasonToHold(uncovered: receipt, on: account, at: now)
      if hold != nil { receipt.claimedAccount = Account.folded(account.name) }
    }
    let payment: PaymentRecord? = try store.postToLedger(
      &receipt, on: account, refusal: refusal, hold: hold, at: now)
    try add(receipt, to: store)
    return (receipt, payment)
  }

  /// Stores a new receipt, unless that would make its device's held ones too many.
  func add(_ receipt: ReceiptRecord, to store: Store) throws {
    guard
      try receipt.status != .pending || settings == nil
        || store.receipts.countHeld(on: receipt.device) < Self.mostHeld
    else { throw Refusal.deviceLimit("\(Self.mostHeld) receipts held for the administrator") }
    try store.receipts.add(receipt)
  }

  /// Why the administrator must decide on this receipt, if they must. The envelope's time comes from the device's
  /// own clock, so it cannot excuse a receipt from a revoked device.
  private func reasonToHold(
    _ envelope: Envelope, signedBy key: Enrollment?, on device: DeviceRecord, in store: Store
  ) throws -> String? {
    /// Nil if nothing has ended, or if a trusted clock dates the receipt before the end.
    func doubt(about end: Moment?, when event: String) -> String? {
      guard let end else { return nil }
      guard envelope.clockTrusted, let signed = WallClock.unixSeconds(parsing: envelope.time) else {
        return "no trusted clock shows that it was signed before \(event)"
      }
      return signed < end.unixSeconds ? nil : "it was signed after \(event)"
    }
    if let key, try store.restores.advanceRevocation(of: .key, key.id) != nil { return "its key was revoked" }
    guard let key, !key.wasNeverValid else { return "the backend has no record that its key was registered" }
    guard let settings else { return "it was imported from a file" }
    if device.revoked != nil { return "the device was revoked" }
    if device.callerIsClone { return "it comes from a clone of the device" }
    if try settings.isJoinedOnly && store.devices.joined(device: device.id) == nil {
      return "the device has not joined the fleet"
    }
    if key.revoked != nil, key.device == nil {
      return "its key was revoked, and is not known to be this device's"
    }
    guard try store.isSigner(key, namedIn: envelope) else {
      return "it names another person or account than its key is for"
    }
    guard try store.isStillLinked(key) else {
      return "the roster no longer lets its operator pay from this account"
    }
    let ends: [(Moment?, String)] = try [
      (key.revoked, "its key was revoked"),
      (store.accounts.disabledSince(account: key.account), "the account's owner left"),
      (store.departure(of: envelope.operator, in: envelope), "its operator left"),
      (store.departure(ofOwnerOf: key, from: device.id), "its key's owner left"),
      (store.departure(ofManagerIn: envelope), "its manager left"),
    ]
    if let reason = ends.compactMap({ doubt(about: $0, when: $1) }).first { return reason }
    // Root on the device can give a receipt any date, so an early one counts only while it may have been waiting.
    if try store.hasSettled(anyOf: ends.compactMap { $0.0 }, on: device) {
      return "it is a leaver's, and its device had reported an empty queue since they left"
    }
    return try store.holdsTopUp(refundedBy: envelope, of: key.account)
      ? "so is the top-up that it refunds" : nil
  }

  private static func invalid(_ cause: String) -> Refusal { Refusal(.receiptInvalid, cause) }
}
