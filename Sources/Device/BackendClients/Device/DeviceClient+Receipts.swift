import BackendWire
import Cryptography
import Gatekeeper
import HTTP
import ThumblatchModel

/// Offline receipts and managers' keys. Each call may be repeated, and works while the device is locked.
extension DeviceClient {
  /// The key that offline approvals name and encrypt to.
  public func receiptKey() async throws -> PublicKey {
    let answer: Answer = try await askAsDevice(.get, DeviceAPI.Path.receiptKey)
    guard let key = PublicKey(x963: try answer.success(DeviceAPI.ReceiptKey.self).publicKey.x963) else {
      throw ThumblatchError(.serverError, "The server's reply has no usable receipt key.")
    }
    return key
  }

  /// Registers a manager's key under this device.
  public func register(manager name: String, key: PublicKey) async throws {
    let body = DeviceAPI.ManagerKey(name: name, publicKey: key)
    try await askAsDevice(.post(.json(body)), DeviceAPI.Path.managers).requireSuccess()
  }

  /// Hands in an offline receipt. `approved` and `declined` are final. With `unknown` this one has no outcome
  /// yet, and the next may follow. After an error, this one must be sent again before any later one.
  public func upload(_ receipt: Receipt) async throws -> Delivery {
    let envelope: Envelope? = try ClientData(parsing: receipt.clientData.bytes).envelope
    if let envelope, let manager = envelope.manager {
      try await register(manager: envelope.approver, key: manager.publicKey)
    }
    let answer: Answer = try await askAsDevice(.post(.json(receipt)), DeviceAPI.Path.receipts)
    // The backend that it was made for may yet take it, so this is no decline.
    guard answer.code != "RECEIPT_INVALID" else {
      return .unknown(answer.explaining("The backend cannot take the receipt."))
    }
    try answer.requireSuccess()
    return try answer.recordedDelivery()
  }
}
