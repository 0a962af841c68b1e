import Audit
import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// The part of the device protocol for a fleet: joining, the roster and reports.
extension Devices {
  /// The device that spent a code may bring it again, at any time, since it may have lost the answer.
  func join(_ call: Call) throws -> Response {
    let request: DeviceAPI.Joining = try call.body()
    let proof: DeviceAPI.Proof = request.proof
    let message: Bytes = DeviceAPI.joinMessage(
      deviceID: proof.deviceId, audience: proof.audience, nonce: proof.nonce, code: request.code.secret)
    return try database.transaction { store in
      var device: DeviceRecord = try provenDevice(
        proof, of: message, by: request.publicKey, in: store, at: call.now
      ).0
      guard device.revoked == nil else { throw Refusal(.deviceRevoked, "This device was revoked.") }
      guard var code = try store.joinCodes.find(request.code.secret.hashed) else {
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
      guard try !isSecondJoining(request, of: device, with: code, in: store) else {
        throw Refusal(
          .conflict,
          "A device with this id has joined already. If this one's disk is a copy of it, run thumblatch reset "
            + "here and set it up again. The code has not been spent by this try.")
      }
      device.name = try code.name ?? device.name ?? Refusal.label(request.name, as: "device name")
      try noteSeen(device, in: store, at: call.now)
      try store.joinCodes.save(code)
      try store.devices.markJoined(device, at: call.now)
      return try .ok("Joined.", DeviceAPI.Joined(fleetKey: store.fleetKey().publicKey()))
    }
  }

  /// Whether a copy of a device that has joined may be trying to join as another, under the same id.
  private func isSecondJoining(
    _ request: DeviceAPI.Joining, of device: DeviceRecord, with code: JoinCodeRecord, in store: Store
  ) throws -> Bool {
    guard try store.devices.joined(device: device.id) != nil else { return false }
    guard try request.moved == true || store.joinCodes.spent(by: device.id).contains(code.id) else {
      return true
    }
    guard let run = request.proof.run, request.moved != true else { return false }
    return try !Lineage(branches: store.branches.all(of: device.id))
      .mayBeOriginal(run: run, after: request.proof.previousRun)
  }

  func roster(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    guard device.revoked == nil else {
      throw Refusal(.deviceRevoked, "This device was revoked.")
    }
    // The key was made with the first join code, so this only reads it.
    let key: PrivateKey = try store.fleetKey()
    let people: [PersonRecord] = try store.roster.people()
    var signed: SignedRoster = try Roster(
      fleet: key.publicKey().fleetID, version: store.roster.version(), people: people.map(\.entry)
    ).signed(by: key)
    var (changes, room): ([DeviceAPI.RosterChange], Int) = ([], Limits.backendReplyBytes / 8)
    for person in people.sorted(by: { $0.changedIn > $1.changedIn }) where room > 0 {
      let change: DeviceAPI.RosterChange = try vouchers.change(to: person)
      changes.append(change)
      room -= change.sealed.utf8.count
    }
    signed.changes = changes.reversed()
    return try .ok("The roster.", signed)
  }

  func takeLostChanges(_ call: Call, from _: DeviceRecord, in store: Store) throws -> Response {
    let request: DeviceAPI.LostChanges = try call.body()
    try RosterRecovery(store: store).merge(request.sealed.compactMap(vouchers.person(in:)), at: call.now)
    return try .ok("Merged.")
  }

  func takeHealth(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    let health: DeviceAPI.Health = try call.body()
    for (name, text) in [("version", health.version), ("anchor", health.anchor), ("reader", health.reader)] {
      _ = try Refusal.checking { try text.checked(as: name, limit: 64) }
    }
    guard min(health.queued, health.outcomeUnknown, health.technicians, health.roster ?? 0) >= 0 else {
      throw Refusal(.invalidRequest, "A count or a version is negative.")
    }
    try store.reports.save(health, of: device, at: call.now)
    return try .ok("Saved.", DeviceAPI.AuditMark(store.reports.auditLog(of: device).head))
  }

  func takeAudit(_ call: Call, from sender: Authenticated<DeviceRecord>) throws -> Response {
    let device: DeviceRecord = sender.caller
    do {
      let entries = try SealedEntries(verifying: call.body(), of: device)
      let head: AuditHead = try database.transaction {
        try entries.append(toLogOf: device, keeping: auditRetention, in: $0, at: call.now)
      }
      return try .ok("Saved.", DeviceAPI.AuditMark(head))
    } catch let flaw as SealedEntries.Flaw {
      try database.transaction {
        try $0.flag(AuditBreak(fault: flaw.fault, entry: flaw.entry, found: call.now), of: device)
      }
      throw Refusal(.verificationFailed, flaw.message)
    }
  }
}

extension DeviceAPI.AuditMark {
  fileprivate init(_ head: AuditHead) { self.init(sequence: head.sequence, hash: head.hash) }
}
