import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// The device protocol.
struct Devices: Sendable {
  private static let tokenLifetime: Duration = .seconds(3600)
  private static let ordersAtOnce: Int = 100

  let database: BackendDatabase
  let nonces: Nonces
  let vouchers: Vouchers
  /// The names by which devices reach this server.
  let hosts: Set<String>
  let destinations: Destinations
  /// Whether a device must join before it can register.
  let isJoinedOnly: Bool
  let auditRetention: AuditRetention

  func nonce(_ call: Call) throws -> Response {
    try .ok("Sign the nonce.", DeviceAPI.Nonce(nonce: nonces.make(at: call.now)))
  }

  func register(_ call: Call, by login: Login, in store: Store) throws -> Response {
    let session: LoginSession = login.session
    let request: DeviceAPI.Registration = try call.body()
    let proof: DeviceAPI.Proof = request.proof
    let message: Bytes = DeviceAPI.registrationMessage(
      deviceID: proof.deviceId, audience: proof.audience, nonce: proof.nonce,
      accessToken: call.accessToken ?? Secret([]))
    var (device, asked): (DeviceRecord, Moment) = try provenDevice(
      proof, of: message, by: request.publicKey, in: store, at: call.now)
    guard (session.device ?? device.id) == device.id else {
      throw Refusal(.conflict, "This login is on another device. Sign in again on this one.")
    }
    guard device.revoked == nil else {
      try store.devices.assign(session, to: device)
      try store.devices.revokeAll(on: device, at: call.now)
      // The refusal is returned and not thrown, so that the transaction commits and the login stays ended.
      return Refusal(.deviceRevoked, "This device was revoked.").response
    }
    // Once a device has joined, only the administrator names it.
    if try store.devices.joined(device: device.id) == nil {
      guard !isJoinedOnly else { throw Refusal.notJoined }
      device.name = try Refusal.label(request.name, as: "device name") ?? device.name
    }
    let response: Response = try openSession(for: device, by: proof, asked: asked, in: store, at: call.now).0
    try store.devices.assign(session, to: device)
    return response
  }

  func session(_ call: Call) throws -> Response {
    let proof: DeviceAPI.Proof = try call.body()
    let (response, hasPushed): (Response, Bool) = try database.transaction { store in
      let facts: Vouchers.Device? = try proof.voucher.flatMap(vouchers.current(in: store).device(in:)).flatMap
      {
        $0.id == proof.deviceId ? $0 : nil
      }
      let known: DeviceRecord? = try store.devices.find(id: proof.deviceId)
      guard let key = known?.publicKey ?? facts?.publicKey else {
        throw Refusal(.deviceNotRegistered, "This device is not registered. Sign in on it.")
      }
      let message: Bytes = DeviceAPI.sessionMessage(
        deviceID: proof.deviceId, audience: proof.audience, nonce: proof.nonce)
      let asked: Moment = try check(proof, of: message, by: key, in: store, at: call.now)
      guard let device = try facts.flatMap({ try store.restore($0, at: call.now) }) ?? known else {
        throw Refusal(.conflict, "This key is registered with another device id.")
      }
      return try openSession(for: device, by: proof, asked: asked, in: store, at: call.now)
    }
    if hasPushed { database.engine.signalPushes() }
    return response
  }

  func setPushAddress(_ call: Call, from caller: DeviceRecord, in store: Store) throws -> Response {
    var device: DeviceRecord = caller
    device.pushAddress = try destinations.accepted(call.body(DeviceAPI.PushRegistration.self).address)
    // A clone must not take the pushes away from the device.
    if !caller.callerIsClone { _ = try store.devices.save(device) }
    return try .ok("Saved.")
  }

  func orders(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    var records: [OrderRecord] = try store.orders.pending(of: device, limit: Self.ordersAtOnce + 1)
    // A copy of the device may have acknowledged its revocation, or its disk may have been put back since.
    if device.revoked != nil, let revocation = try store.orders.revocation(of: device),
      revocation.state != .pending
    {
      records.insert(revocation, at: 0)
    }
    var standing = DeviceAPI.Standing(
      ledger: vouchers.ledger,
      voucher: try vouchers.current(in: store).voucher(for: store.facts(about: device)),
      mark: device.caller?.mark, held: try store.receipts.countHeldAsLost(on: device.id),
      clone: device.callerIsClone, push: device.hasPush)
    if try store.devices.joined(device: device.id) != nil {
      standing.approvals = try ActionApprovals.mark(of: device, in: store)
    }
    let site: SiteRecord? = try device.revoked == nil ? store.sites.of(device: device.id) : nil
    var list = DeviceAPI.OrderList(
      orders: records.prefix(Self.ordersAtOnce).map(\.order),
      more: records.count > Self.ordersAtOnce && !device.callerIsClone,
      roster: site?.version, revision: site?.revision, standing: standing)
    list.shared = try site.flatMap { try SharedRecords.state(of: $0, in: store) }
    return try .ok("The device's orders.", list)
  }

  func acknowledge(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    let request: DeviceAPI.Acknowledgement = try call.body()
    // The orders stay for the device that the clone was copied from.
    guard !device.callerIsClone else { return try .ok("Acknowledged.") }
    guard let done = try store.orders.acknowledge(of: device, through: request.through, at: call.now)
    else {
      throw Refusal(.orderNotFound, "This device has no order \(request.through.quoted).")
    }
    for id in Set(done).intersection(request.unsupported ?? []) {
      try store.orders.markUnsupported(order: id)
    }
    return try .ok("Acknowledged.")
  }

  /// Checks that a device holds the key that it presents, and returns its record, which may not be saved yet, and
  /// when it asked for the proof's nonce.
  func provenDevice(
    _ proof: DeviceAPI.Proof, of message: Bytes, by key: PublicKey, in store: Store, at now: Moment
  ) throws -> (DeviceRecord, asked: Moment) {
    guard proof.deviceId.isPlainName(limit: 64) else {
      throw Refusal(.invalidRequest, "\"deviceId\" must be 1 to 64 letters, digits, - or _.")
    }
    // Decoding does not check the point.
    guard PublicKey(x963: key.x963) != nil else {
      throw Refusal(.invalidRequest, "\"publicKey\" is not an uncompressed point on P-256.")
    }
    let asked: Moment = try check(proof, of: message, by: key, in: store, at: now)
    var device: DeviceRecord =
      try store.devices.find(id: proof.deviceId)
      ?? DeviceRecord(id: proof.deviceId, publicKey: key, registered: now, lastSeen: now)
    guard device.publicKey == key else {
      throw Refusal(.conflict, "This device id is registered with another key.")
    }
    if device.revoked == nil, let revoked = try store.restores.advanceRevocation(of: .device, device.id) {
      try noteSeen(device, in: store, at: now)
      _ = try store.revoke(device, at: revoked)
      device.revoked = revoked
    }
    return (device, asked)
  }

  func noteSeen(_ known: DeviceRecord, in store: Store, at now: Moment) throws {
    var device: DeviceRecord = known
    device.lastSeen = now
    guard try store.devices.save(device) else {
      throw Refusal(.conflict, "This key is registered with another device id.")
    }
  }

  /// Returns when the device asked for the proof's nonce.
  private func check(
    _ proof: DeviceAPI.Proof, of message: Bytes, by key: PublicKey, in store: Store, at now: Moment
  ) throws -> Moment {
    guard hosts.contains(proof.audience) else {
      throw Refusal(
        .verificationFailed,
        "The proof is for the host \(proof.audience.quoted). If that is this server, start it with --host.")
    }
    guard key.verifies(proof.signature.bytes, of: message) else {
      throw Refusal(.verificationFailed, "The device's signature is wrong.")
    }
    return try nonces.spend(proof.nonce, in: store, at: now)
  }

  private func openSession(
    for device: DeviceRecord, by proof: DeviceAPI.Proof, asked: Moment, in store: Store, at now: Moment
  ) throws -> (Response, hasPushed: Bool) {
    try noteSeen(device, in: store, at: now)
    let (branch, hasPushed): (Int64?, Bool) = try store.noteRun(in: proof, of: device, asked: asked, at: now)
    let token: Secret = .newToken()
    try store.devices.addToken(token.hashed, of: device, branch: branch, expires: now + Self.tokenLifetime)
    let session = DeviceAPI.Session(
      deviceToken: SecretText(token), expiresIn: Self.tokenLifetime.secondsRoundedUp)
    return (try .ok("The session is open.", session), hasPushed)
  }
}
