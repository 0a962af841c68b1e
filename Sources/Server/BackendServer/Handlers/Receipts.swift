import BackendWire
import Cryptography
import HTTPServer
import Posix
import ThumblatchModel

/// The device protocol's calls for offline receipts and managers' keys.
///
/// A revoked device may make them: what it hands in is kept as evidence, and moves no money by itself.
struct Receipts: Sendable {
  private static let mostManagersInADay: Int64 = 1000

  private let intake: ReceiptIntake

  init(database: BackendDatabase, settings: ServerSettings) throws {
    intake = try database.transaction { try ReceiptIntake(in: $0, serving: settings) }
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

  private static func outcome(of receipt: ReceiptRecord, _ payment: PaymentRecord?) throws -> Response {
    try payment?.outcome()
      ?? .ok(receipt.reason ?? "", TopUpReply(status: receipt.status.rawValue, message: receipt.reason))
  }
}
