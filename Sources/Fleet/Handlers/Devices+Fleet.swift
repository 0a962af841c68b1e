import Audit
import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// The part of the device protocol for a fleet: joining, the roster and reports.
extension Devices {
  var fleetRoutes: [Route] {
    [Routes.base, Routes.challengeBase].flatMap { (base: String) -> [Route] in
      [
        Route("POST", "\(base)\(DeviceAPI.Path.join)", join, .join),
        Route("GET", "\(base)\(DeviceAPI.Path.roster)", roster, .roster),
        Route("PUT", "\(base)\(DeviceAPI.Path.health)", takeHealth, .takeHealth),
        Route("POST", "\(base)\(DeviceAPI.Path.audit)", takeAudit, .takeAudit),
      ]
    }
  }

  /// The device that spent a code may bring it again, at any time, since it may have lost the answer.
  func join(_ call: Call) throws -> Response {
    let request: DeviceAPI.Joining = try call.body()
    let proof: DeviceAPI.Proof = request.proof
    let message: Bytes = DeviceAPI.joinMessage(
      deviceID: proof.deviceId, audience: proof.audience, nonce: proof.nonce, code: request.code.secret)
    return try books.transaction { store in
      var device: DeviceRecord = try applicant(
        proof, of: message, by: request.publicKey, in: store, at: call.now)
      guard device.revoked == nil else { throw Refusal(.deviceRevoked, "This device was revoked.") }
      guard var code = try store.joinCode(request.code.secret.hashed) else {
        throw Refusal(.joinCodeInvalid, "The join code is not one of this fleet's.")
      }
      if code.device != device.id {
        switch code.state {
        case .open: (code.device, code.spent) = (device.id, call.now)
        case .spent: throw Refusal(.joinCodeInvalid, "Another device has used the join code.")
        case .cancelled: throw Refusal(.joinCodeInvalid, "The join code was cancelled.")
        case .expired: throw Refusal(.joinCodeInvalid, "The join code expired at \(code.expires.timestamp).")
        }
      }
      device.name = try code.name ?? device.name ?? Refusal.label(request.name, as: "device name")
      try noteSeen(device, in: store, at: call.now)
      try store.save(code)
      try store.markJoined(device, at: call.now)
      return try .ok("Joined.", DeviceAPI.Joined(fleetKey: store.fleetKey().publicKey()))
    }
  }

  func roster(_ call: Call) throws -> Response {
    // A device has joined, so the key exists and nothing is written.
    try books.snapshot { store in
      guard try Self.member(of: call, in: store).revoked == nil else {
        throw Refusal(.deviceRevoked, "This device was revoked.")
      }
      let key: PrivateKey = try store.fleetKey()
      let roster = try Roster(
        fleet: key.publicKey().fleetID, version: store.rosterVersion(), people: store.people().map(\.entry))
      return try .ok("The roster.", roster.signed(by: key))
    }
  }

  func takeHealth(_ call: Call) throws -> Response {
    try books.transaction { store in
      let device: DeviceRecord = try Self.member(of: call, in: store)
      let health: DeviceAPI.Health = try call.body()
      for (name, text) in [("version", health.version), ("anchor", health.anchor), ("reader", health.reader)]
      {
        _ = try Refusal.checking { try text.checked(as: name, limit: 64) }
      }
      guard min(health.queued, health.outcomeUnknown, health.technicians, health.roster ?? 0) >= 0 else {
        throw Refusal(.invalidRequest, "A count or a version is negative.")
      }
      try store.save(health, of: device, at: call.now)
      return try .ok("Saved.", DeviceAPI.AuditMark(store.auditLog(of: device).head))
    }
  }

  func takeAudit(_ call: Call) throws -> Response {
    let device: DeviceRecord = try books.snapshot { try Self.member(of: call, in: $0) }
    do {
      let entries = try SealedEntries(verifying: call.body(), of: device)
      let head: AuditHead = try books.transaction {
        try entries.append(toLogOf: device, in: $0, at: call.now)
      }
      return try .ok("Saved.", DeviceAPI.AuditMark(head))
    } catch let flaw as SealedEntries.Flaw {
      try books.transaction {
        try $0.flag(AuditBreak(fault: flaw.fault, entry: flaw.entry, found: call.now), of: device)
      }
      throw Refusal(.verificationFailed, flaw.message)
    }
  }

  /// A revoked one passes, since what a stolen device reports is worth having.
  private static func member(of call: Call, in store: any Store) throws -> DeviceRecord {
    let device: DeviceRecord = try caller(of: call, in: store)
    guard try store.joined(device: device.id) != nil else { throw Refusal.notJoined }
    return device
  }
}

extension Refusal {
  static let notJoined: Refusal = Refusal(
    .deviceNotJoined, "This device has not joined the fleet. Ask its administrator for a join code.")
}

extension DeviceAPI.AuditMark {
  fileprivate init(_ head: AuditHead) { self.init(sequence: head.sequence, hash: head.hash) }
}
