import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// The device protocol.
struct Devices: Sendable {
  private static let tokenLifetime: Duration = .seconds(3600)
  private static let ordersAtOnce: Int = 100

  let books: Books
  let nonces: Nonces
  /// The names by which devices reach this server.
  let hosts: Set<String>
  let destinations: Destinations
  /// Whether a device must join before it can register.
  let isJoinedOnly: Bool

  func nonce(_ call: Call) throws -> Response {
    try .ok("Sign the nonce.", DeviceAPI.Nonce(nonce: nonces.make(at: call.now)))
  }

  func register(_ call: Call) throws -> Response {
    // The refusal of a revoked device is thrown outside the transaction, so that its login stays ended.
    let response: Response? = try books.transaction { store in
      let family: Family = try call.login(in: store).family
      let request: DeviceAPI.Registration = try call.body()
      let proof: DeviceAPI.Proof = request.proof
      let message: Bytes = DeviceAPI.registrationMessage(
        deviceID: proof.deviceId, audience: proof.audience, nonce: proof.nonce,
        accessToken: call.accessToken ?? Secret([]))
      var device: DeviceRecord = try applicant(
        proof, of: message, by: request.publicKey, in: store, at: call.now)
      guard (family.device ?? device.id) == device.id else {
        throw Refusal(.conflict, "This login is on another device. Sign in again on this one.")
      }
      guard device.revoked == nil else {
        try store.tie(family, to: device)
        try store.revokeAll(on: device, at: call.now)
        return nil
      }
      // The name of a device that has joined is the administrator's.
      if try store.joined(device: device.id) == nil {
        guard !isJoinedOnly else { throw Refusal.notJoined }
        device.name = try Refusal.label(request.name, as: "device name") ?? device.name
      }
      let response: Response = try openSession(for: device, in: store, at: call.now)
      try store.tie(family, to: device)
      return response
    }
    guard let response else { throw Refusal(.deviceRevoked, "This device was revoked.") }
    return response
  }

  func session(_ call: Call) throws -> Response {
    let proof: DeviceAPI.Proof = try call.body()
    return try books.transaction { store in
      guard let device = try store.device(id: proof.deviceId) else {
        throw Refusal(.deviceNotRegistered, "This device is not registered. Sign in on it.")
      }
      let message: Bytes = DeviceAPI.sessionMessage(
        deviceID: proof.deviceId, audience: proof.audience, nonce: proof.nonce)
      try check(proof, of: message, by: device.publicKey, in: store, at: call.now)
      return try openSession(for: device, in: store, at: call.now)
    }
  }

  func setPushAddress(_ call: Call) throws -> Response {
    try books.transaction { store in
      var device: DeviceRecord = try Self.caller(of: call, in: store)
      device.pushAddress = try destinations.accepted(call.body(DeviceAPI.PushRegistration.self).address)
      _ = try store.save(device)
      return try .ok("Saved.")
    }
  }

  func orders(_ call: Call) throws -> Response {
    let list: DeviceAPI.OrderList = try books.snapshot { store in
      let device: DeviceRecord = try Self.caller(of: call, in: store)
      let records: [OrderRecord] = try store.pendingOrders(of: device, limit: Self.ordersAtOnce + 1)
      let hasRoster: Bool = try device.revoked == nil && store.joined(device: device.id) != nil
      return DeviceAPI.OrderList(
        orders: records.prefix(Self.ordersAtOnce).map(\.order), more: records.count > Self.ordersAtOnce,
        roster: hasRoster ? try store.rosterVersion() : nil)
    }
    return try .ok("The device's orders.", list)
  }

  func acknowledge(_ call: Call) throws -> Response {
    try books.transaction { store in
      let device: DeviceRecord = try Self.caller(of: call, in: store)
      let request: DeviceAPI.Acknowledgement = try call.body()
      guard let settled = try store.acknowledgeOrders(of: device, through: request.through, at: call.now)
      else {
        throw Refusal(.orderNotFound, "This device has no order \(request.through.quoted).")
      }
      for id in Set(settled).intersection(request.unsupported ?? []) { try store.markUnsupported(order: id) }
      return try .ok("Acknowledged.")
    }
  }

  /// A revoked device passes, so that it can learn of it. A call that grants anything must refuse one.
  static func caller(of call: Call, in store: any Store) throws -> DeviceRecord {
    guard let token = call.bearerToken, let device = try store.device(withToken: token.hashed, at: call.now)
    else {
      throw Refusal(.tokenInvalid, "The device token is missing, unknown or expired. Open a new session.")
    }
    return device
  }

  /// The record, new or old, of a device that brings its own key and a proof by it.
  func applicant(
    _ proof: DeviceAPI.Proof, of message: Bytes, by key: PublicKey, in store: any Store, at now: Moment
  ) throws -> DeviceRecord {
    guard proof.deviceId.isPlainName(limit: 64) else {
      throw Refusal(.invalidRequest, "\"deviceId\" must be 1 to 64 letters, digits, - or _.")
    }
    // Decoding does not check the point.
    guard PublicKey(x963: key.x963) != nil else {
      throw Refusal(.invalidRequest, "\"publicKey\" is not an uncompressed point on P-256.")
    }
    try check(proof, of: message, by: key, in: store, at: now)
    let device: DeviceRecord =
      try store.device(id: proof.deviceId)
      ?? DeviceRecord(id: proof.deviceId, publicKey: key, registered: now, lastSeen: now)
    guard device.publicKey == key else {
      throw Refusal(.conflict, "This device id is registered with another key.")
    }
    return device
  }

  func noteSeen(_ known: DeviceRecord, in store: any Store, at now: Moment) throws {
    var device: DeviceRecord = known
    device.lastSeen = now
    guard try store.save(device) else {
      throw Refusal(.conflict, "This key is registered with another device id.")
    }
  }

  private func check(
    _ proof: DeviceAPI.Proof, of message: Bytes, by key: PublicKey, in store: any Store, at now: Moment
  ) throws {
    guard hosts.contains(proof.audience) else {
      throw Refusal(
        .verificationFailed,
        "The proof is for the host \(proof.audience.quoted). If that is this server, start it with --host.")
    }
    guard key.verifies(proof.signature.bytes, of: message) else {
      throw Refusal(.verificationFailed, "The device's signature is wrong.")
    }
    try nonces.spend(proof.nonce, in: store, at: now)
  }

  private func openSession(for device: DeviceRecord, in store: any Store, at now: Moment) throws -> Response {
    try noteSeen(device, in: store, at: now)
    let token: Secret = .newToken()
    try store.addDeviceToken(token.hashed, of: device, expires: now + Self.tokenLifetime)
    return try .ok(
      "The session is open.",
      DeviceAPI.Session(deviceToken: SecretText(token), expiresIn: Self.tokenLifetime.secondsRoundedUp))
  }
}
