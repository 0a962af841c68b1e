import BackendWire
import Cryptography
import Gatekeeper
import HTTP
import ThumblatchModel

/// Offline receipts, managers' keys, and payments that the backend has lost. Each call may be repeated, and works while the device is locked.
extension DeviceClient {
  /// The key that offline approvals name and encrypt to, as does a reset. Unless it `isRequired`, a backend that does
  /// not know the call gives nil.
  public func receiptKey(isRequired: Bool) async throws -> PublicKey? {
    let answer: Answer = try await askAsDevice(.get, DeviceAPI.Path.receiptKey)
    guard isRequired || answer.status != 404 else { return nil }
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
  ///
  /// Nil if the backend cannot take the receipt as it is, which is no decline.
  public func upload(_ receipt: Receipt) async throws -> Delivery? {
    let envelope: Envelope? = try ClientData(parsing: receipt.clientData.bytes).envelope
    if let envelope, let manager = envelope.manager {
      try await register(manager: envelope.approver, key: manager.publicKey)
    }
    return try await askAsDevice(.post(.json(receipt)), DeviceAPI.Path.receipts).deliveryUnlessInvalid()
  }

  /// Hands in a payment that the backend lacks or would not take, in the first of these forms that it accepts. It
  /// answers like `upload`, and also gives nil while the backend holds as many of the device's payments as it will.
  public func handIn(_ forms: [DeviceAPI.Claim]) async throws -> Delivery? {
    for claim in forms {
      let answer: Answer = try await askAsDevice(.post(.json(claim)), DeviceAPI.Path.claims)
      guard answer.code != "TOO_MANY_ATTEMPTS" else { return nil }
      if let delivery = try answer.deliveryUnlessInvalid() { return delivery }
    }
    return nil
  }

  /// Nil from a backend that does not know the call.
  public func compare(_ comparison: DeviceAPI.Comparison) async throws -> DeviceAPI.Difference? {
    let answer: Answer = try await askAsDevice(.post(.json(comparison)), DeviceAPI.Path.compare)
    return try answer.status == 404 ? nil : answer.success(DeviceAPI.Difference.self)
  }
}

extension Answer {
  fileprivate func deliveryUnlessInvalid() throws -> Delivery? {
    guard !["RECEIPT_INVALID", "INVALID_REQUEST", "NOT_FOUND"].contains(code) else { return nil }
    try requireSuccess()
    return try recordedDelivery()
  }
}
