import BackendWire
import Cryptography
import HTTPServer
import Posix
import ThumblatchModel

/// The device protocol's calls for offline receipts, lost payments and managers' keys.
///
/// A revoked device may make them: what it hands in is kept as evidence, and moves no money by itself.
struct Receipts: Sendable {
  private static let mostManagersInADay: Int64 = 1000

  private let intake: ReceiptIntake
  private let claims: ClaimIntake

  init(database: BackendDatabase, settings: ServerSettings, vouchers: Vouchers) throws {
    intake = try database.transaction { try ReceiptIntake(in: $0, serving: settings) }
    claims = ClaimIntake(receipts: intake, vouchers: vouchers)
  }

  func key(_ call: Call, from _: DeviceRecord, in store: Store) throws -> Response {
    try .ok("The key for offline receipts.", DeviceAPI.ReceiptKey(publicKey: intake.key.publicKey))
  }

  func registerManager(_ call: Call, from caller: DeviceRecord, in store: Store) throws -> Response {
    let device: String = caller.id
    let request: DeviceAPI.ManagerKey = try call.body()
    guard let name = try Refusal.label(request.name, as: "manager's name"),
      let key = PublicKey(x963: request.publicKey.x963)
    else { throw Refusal(.invalidRequest, "A manager needs a name and an uncompressed point on P-256.") }
    if try !store.managers.contains(named: name, key: key, on: device) {
      guard
        try store.managers.count(on: device, since: call.now + .seconds(-86_400)) < Self.mostManagersInADay
      else {
        throw Refusal.deviceLimit("registered \(Self.mostManagersInADay) managers' keys within a day")
      }
      try store.managers.add(ManagerRecord(device: device, name: name, publicKey: key, registered: call.now))
    }
    return try .ok("Registered.")
  }

  /// One transaction from the receipt's lookup to the debit, so copies that arrive together pay once.
  func take(_ call: Call) throws -> @Sendable (DeviceRecord, Store) throws -> Response {
    // Checking the signatures is slow, so it happens before the transaction.
    let reading: ReceiptIntake.Reading = try intake.read(call.request.body, at: call.now)
    return { device, store in
      guard reading.receipt.device == device.id else {
        throw Refusal(.receiptInvalid, "Another device made this receipt.")
      }
      if let known = try store.receipts.find(hash: reading.receipt.hash) {
        return try Self.outcome(of: known, known.payment.flatMap(store.payments.find(id:)))
      }
      let (receipt, payment) = try intake.enter(reading, from: device, in: store, at: call.now)
      for flag in receipt.flags {
        Log.warning(
          "the receipt \(receipt.hash) shows a \(flag.kind.rawValue) on the device \(receipt.device)")
      }
      return try Self.outcome(of: receipt, payment)
    }
  }

  /// Names the payments that the backend lacks. If there are none, it keeps the device's mark.
  func compare(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    let request: DeviceAPI.Comparison = try call.body()
    guard request.payments.count <= DeviceAPI.Comparison.mostPayments,
      request.to.utf8.count <= DeviceAPI.Comparison.longestMark
    else { throw Refusal(.invalidRequest, "The comparison has too many payments, or too long a mark.") }
    guard request.from == device.caller?.mark else {
      return try .ok("The mark is another.", DeviceAPI.Difference(mark: device.caller?.mark, missing: []))
    }
    let missing: [String] = try request.payments.filter { try !Self.has($0, of: device, in: store) }.map(
      \.key)
    guard missing.isEmpty, var branch = device.caller else {
      return try .ok("Compared.", DeviceAPI.Difference(mark: request.from, missing: missing))
    }
    branch.mark = request.to
    if branch != device.caller { try store.branches.save(branch, of: device.id) }
    return try .ok("Nothing is missing.", DeviceAPI.Difference(mark: branch.mark, missing: []))
  }

  func takeClaim(_ call: Call) throws -> @Sendable (DeviceRecord, Store) throws -> Response {
    let claim: DeviceAPI.Claim = try call.body()
    let signed: ReceiptIntake.Reading? = try claim.receipt.map {
      try intake.read(JSON.encode($0), isClaim: true, at: call.now)
    }
    return { device, store in
      let receipt: ReceiptRecord = try claims.enter(
        claim, signed: signed, from: device, in: store, at: call.now)
      if ![.queued, .damaged].contains(claim.state) {
        Log.warning(
          "the ledger lacked the payment \(receipt.envelope.id) of the device \(device.id), as after a restore; "
            + "it is now \(receipt.status == .pending ? "held" : receipt.status.rawValue)")
      }
      return try Self.outcome(of: receipt, receipt.payment.flatMap(store.payments.find(id:)))
    }
  }

  private static func has(_ entry: DeviceAPI.Comparison.Entry, of device: DeviceRecord, in store: Store)
    throws
    -> Bool
  {
    if try store.payments.contains(key: entry.key)
      || store.receipts.hasHeard(ofKey: entry.key, from: device.id)
    {
      return true
    }
    // A backend that still has the approval has lost nothing: the app did not send the payment.
    guard entry.state == .handedOver, let counter = entry.counter else { return false }
    return try store.receipts.isUsed(counter: counter, on: device.id)
  }

  private static func outcome(of receipt: ReceiptRecord, _ payment: PaymentRecord?) throws -> Response {
    try payment?.outcome()
      ?? .ok(receipt.reason ?? "", TopUpReply(status: receipt.status.rawValue, message: receipt.reason))
  }
}
