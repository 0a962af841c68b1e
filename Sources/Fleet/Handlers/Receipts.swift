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

  private let books: Books
  private let intake: ReceiptIntake

  init(books: Books, settings: ServerSettings) throws {
    self.books = books
    intake = try books.transaction { try ReceiptIntake(in: $0, serving: settings) }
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
    return try .ok("The key for offline receipts.", DeviceAPI.ReceiptKey(publicKey: intake.publicKey))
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
        else {
          throw Refusal.deviceLimit("registered \(Self.mostManagersInADay) managers' keys within a day")
        }
        try store.add(ManagerRecord(device: device, name: name, publicKey: key, registered: call.now))
      }
      return try .ok("Registered.")
    }
  }

  /// One transaction from the receipt's lookup to the debit, so copies that arrive together pay once.
  private func take(_ call: Call) throws -> Response {
    // The slow part stays outside it, but its complaint is only for a known device.
    let reading: Result<ReceiptIntake.Reading, any Error> = Result {
      try intake.read(call.request.body, at: call.now)
    }
    let (receipt, payment, isNew): (ReceiptRecord, PaymentRecord?, Bool) = try books.transaction { store in
      let device: DeviceRecord = try Devices.caller(of: call, in: store)
      let reading: ReceiptIntake.Reading = try reading.get()
      guard reading.receipt.device == device.id else {
        throw Refusal(.receiptInvalid, "Another device made this receipt.")
      }
      if let known = try store.receipt(hash: reading.receipt.hash) {
        return (known, try known.payment.flatMap(store.payment(id:)), false)
      }
      let (receipt, payment) = try intake.enter(reading, from: device, in: store, at: call.now)
      return (receipt, payment, true)
    }
    for flag in receipt.flags where isNew {
      Log.warning("the receipt \(receipt.hash) shows a \(flag.kind.rawValue) on the device \(receipt.device)")
    }
    return try payment?.outcome()
      ?? .ok(receipt.reason ?? "", TopUpReply(status: receipt.status.rawValue, message: receipt.reason))
  }
}
