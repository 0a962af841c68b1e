import BackendWire
import Cryptography
import HTTPServer
import Posix
import ThumblatchModel

/// The device protocol's calls for offline receipts and managers' keys.
///
/// A revoked device may make them: what it hands in is kept as evidence, and moves no money by itself.
struct Receipts: Sendable {
  private static let mostHeld: Int64 = 1000
  private static let mostManagersInADay: Int64 = 1000

  private let books: Books
  private let party: RelyingParty
  private let managers: ManagerRule
  private let isJoinedOnly: Bool
  private let privateKey: Secret
  private let publicKey: PublicKey
  private let keyName: String

  init(books: Books, settings: ServerSettings) throws {
    let fresh: Secret = try PrivateKey().der()
    self.books = books
    party = settings.party
    managers = settings.managers
    isJoinedOnly = settings.isJoinedOnly
    privateKey = try books.transaction { try $0.secret("receipt key", or: fresh) }
    publicKey = try PrivateKey(der: privateKey).publicKey()
    keyName = publicKey.receiptKeyName
  }

  func routes(under bases: [String]) -> [Route] {
    bases.flatMap { base in
      [
        Route("GET", base + DeviceAPI.Path.receiptKey, key, .receiptKey),
        Route("POST", base + DeviceAPI.Path.receipts, take, .uploadReceipt),
        Route("POST", base + DeviceAPI.Path.managers, registerManager, .registerManager),
      ]
    }
  }

  private func key(_ call: Call) throws -> Response {
    _ = try books.snapshot { try Devices.caller(of: call, in: $0) }
    return try .ok("The key for offline receipts.", DeviceAPI.ReceiptKey(publicKey: publicKey))
  }

  private func registerManager(_ call: Call) throws -> Response {
    try books.transaction { store in
      let device: String = try Devices.caller(of: call, in: store).id
      let request: DeviceAPI.ManagerKey = try call.body()
      guard let name = try Refusal.label(request.name, as: "manager's name"),
        let key = PublicKey(x963: request.publicKey.x963)
      else { throw Refusal(.invalidRequest, "A manager needs a name and an uncompressed point on P-256.") }
      if try !store.hasManager(named: name, key: key, on: device) {
        guard
          try store.countManagers(on: device, since: call.now + .seconds(-86_400)) < Self.mostManagersInADay
        else { throw Self.tooMany("registered \(Self.mostManagersInADay) managers' keys within a day") }
        try store.add(ManagerRecord(device: device, name: name, publicKey: key, registered: call.now))
      }
      return try .ok("Registered.")
    }
  }

  /// One transaction from the receipt's lookup to the debit, so copies that arrive together pay once.
  private func take(_ call: Call) throws -> Response {
    // The slow part stays outside it, but its complaint is only for a known device.
    let reading: Result<Reading, any Error> = Result { try read(call.request.body, at: call.now) }
    let (receipt, payment, isNew): (ReceiptRecord, PaymentRecord?, Bool) = try books.transaction { store in
      let device: DeviceRecord = try Devices.caller(of: call, in: store)
      let reading: Reading = try reading.get()
      guard reading.receipt.device == device.id else {
        throw Self.invalid("Another device made this receipt.")
      }
      if let known = try store.receipt(hash: reading.receipt.hash) {
        return (known, try known.payment.flatMap(store.payment(id:)), false)
      }
      let (receipt, payment) = try enter(reading, from: device, in: store, at: call.now)
      return (receipt, payment, true)
    }
    for flag in receipt.flags where isNew {
      Log.warning("the receipt \(receipt.hash) shows a \(flag.kind.rawValue) on the device \(receipt.device)")
    }
    return try payment?.outcome()
      ?? .ok(receipt.reason ?? "", TopUpReply(status: receipt.status.rawValue, message: receipt.reason))
  }

  private struct Reading {
    let receipt: ReceiptRecord
    /// Why it can never be paid, although it has its place in the chain.
    let refusal: String?
  }

  private func read(_ body: Bytes, at now: Moment) throws -> Reading {
    do {
      let checked = try CheckedReceipt(Receipt(parsing: body))
      let (receipt, envelope): (Receipt, Envelope) = (checked.receipt, checked.envelope)
      guard let offline = envelope.offline else { throw Self.invalid("This approval was not made offline.") }
      guard offline.backend == keyName else {
        throw Self.invalid("The receipt is for another backend's key.")
      }
      try checked.check(for: party)
      try envelope.checkForm()
      var opened: Envelope = envelope
      var refusal: String?
      do {
        if offline.sealed != nil {
          guard let fields = envelope.allFields(openedWith: try PrivateKey(der: privateKey)) else {
            throw Refusal(.invalidRequest, "The sealed fields cannot be opened.")
          }
          opened.fields = fields
          try opened.checkForm()
        }
        try opened.checkAction()
      } catch let fault as Refusal {
        refusal = fault.message
      }
      let proof = Proof(
        credentialID: receipt.credentialId.bytes, publicKey: receipt.publicKey,
        clientData: receipt.clientData.bytes, authenticatorData: receipt.authenticatorData.bytes,
        signature: receipt.signature.bytes, envelope: envelope)
      let members: [String: String] = opened.fields.merging([TopUpRequest.payeeMember: envelope.payee]) { $1 }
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

  private func enter(_ reading: Reading, from device: DeviceRecord, in store: any Store, at now: Moment)
    throws
    -> (ReceiptRecord, PaymentRecord?)
  {
    var receipt: ReceiptRecord = reading.receipt
    let envelope: Envelope = receipt.proof.envelope
    guard let enrollment = try store.anyEnrollment(credentialID: receipt.proof.credentialID),
      enrollment.credential.publicKey == receipt.proof.publicKey,
      (enrollment.device ?? device.id) == device.id
    else { throw Self.invalid("The key that signed the receipt is not registered on this device.") }
    let hold: String? = try reasonToHold(envelope, signedBy: enrollment, on: device, in: store).map {
      "It is held for the administrator: \($0)."
    }
    guard try hold == nil || store.countHeldReceipts(on: device.id) < Self.mostHeld else {
      throw Self.tooMany("\(Self.mostHeld) receipts held for the administrator")
    }
    let (flags, repeatsCounter) = try store.link(receipt)
    receipt.flags = flags
    let refusal: String? =
      try repeatsCounter
      ? envelope.repeatedCounter
      : reading.refusal ?? managers.objection(to: envelope, from: device.id, in: store)
    let payment: PaymentRecord? = try store.settle(
      &receipt, by: enrollment, refusal: refusal, hold: hold, at: now)
    try store.add(receipt)
    return (receipt, payment)
  }

  /// The time in an envelope is the device's word, which counts only until the device is revoked.
  private func reasonToHold(
    _ envelope: Envelope, signedBy key: Enrollment, on device: DeviceRecord, in store: any Store
  ) throws -> String? {
    func isAfter(_ end: Moment?) -> Bool {
      guard let end, envelope.clockTrusted else { return false }
      return WallClock.unixSeconds(parsing: envelope.time).map { $0 > end.unixSeconds } ?? true
    }
    if device.revoked != nil { return "the device was revoked" }
    if try isJoinedOnly && store.joined(device: device.id) == nil {
      return "the device has not joined the fleet"
    }
    if key.revoked != nil, key.device == nil {
      return "its key was revoked, and is not known to be this device's"
    }
    if isAfter(key.revoked) { return "it was signed after its key was revoked" }
    return try isAfter(store.disabling(ofAccount: key.account))
      ? "it was signed after the account's owner left" : nil
  }

  private static func invalid(_ cause: String) -> Refusal { Refusal(.receiptInvalid, cause) }

  private static func tooMany(_ what: String) -> Refusal {
    Refusal(
      .tooManyAttempts, "This device has \(what), which is the limit.", headers: ["Retry-After": "3600"])
  }
}
