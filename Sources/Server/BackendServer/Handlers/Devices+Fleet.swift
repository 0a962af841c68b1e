import Audit
import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// The part of the device protocol for a fleet: joining, the roster and reports.
extension Devices {
  /// A device that has used a code may bring it again, at any time, since it may have lost the answer.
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
      guard let code = try store.joinCodes.find(request.code.secret.hashed),
        let site = try store.sites.find(id: code.site)
      else {
        throw Refusal(.joinCodeInvalid, "The join code is not one of this fleet's.")
      }
      let isFirstUse: Bool = !code.devices.contains(device.id)
      if isFirstUse {
        switch code.state {
        case .open: break
        case .spent where code.admits > 1:
          throw Refusal(.joinCodeInvalid, "The join code has let in all of its \(code.admits) devices.")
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
      if let own = try store.sites.of(device: device.id), own.id != site.id {
        throw Refusal(
          .conflict,
          "This device belongs to the site \(own.name.quoted). To move it, run thumblatch reset and set it up again."
        )
      }
      if isFirstUse {
        device.name =
          try code.nextDeviceName(at: site) ?? device.name ?? Refusal.label(request.name, as: "device name")
      }
      try noteSeen(device, in: store, at: call.now)
      try store.joinCodes.markSpent(id: code.id, by: device.id, at: call.now)
      try store.devices.markJoined(device, to: site, at: call.now)
      return try .ok("Joined.", DeviceAPI.Joined(fleetKey: store.fleetKey(namedBy: request.code.secret)))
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
    guard let site = try store.sites.of(device: device.id) else { throw Refusal.notJoined }
    // The key was made when the server started, so this only reads it.
    let (key, vouchers): (PrivateKey, Vouchers) = (try store.fleetKey(), try vouchers.current(in: store))
    let people: [PersonRecord] = try store.roster.people(at: site)
    var signed: SignedRoster = try Roster(
      fleet: key.publicKey().fleetID, version: site.version, revision: site.revision, site: site.entry,
      people: people.map(\.entry)
    ).signed(by: key)
    let successions: [KeySuccession] = try store.secrets.successions().map(\.succession)
    signed.successions = successions.isEmpty ? nil : successions
    var (changes, room): ([DeviceAPI.RosterChange], Int) = ([], Limits.backendReplyBytes * 5 / 32)
    for person in people.sorted(by: { $0.changedIn > $1.changedIn }) where room > 0 {
      let change: DeviceAPI.RosterChange = try vouchers.change(to: person)
      changes.append(change)
      room -= change.sealed.utf8.count
    }
    signed.changes = [try vouchers.change(to: site)] + changes.reversed()
    return try .ok("The roster.", signed)
  }

  func takeLostChanges(_ call: Call, from _: DeviceRecord, in store: Store) throws -> Response {
    let request: DeviceAPI.LostChanges = try call.body()
    let vouchers: Vouchers = try vouchers.current(in: store)
    try RosterRecovery(store: store, now: call.now).merge(
      sites: request.sealed.compactMap(vouchers.site(in:)),
      people: request.sealed.compactMap(vouchers.person(in:)))
    return try .ok("Merged.")
  }

  func takeHealth(_ call: Call, from device: DeviceRecord, in store: Store) throws -> Response {
    let health: DeviceAPI.Health = try call.body()
    for (name, text) in [("version", health.version), ("anchor", health.anchor), ("reader", health.reader)] {
      _ = try Refusal.checking { try text.checked(as: name, limit: 64) }
    }
    guard
      min(
        health.queued, health.outcomeUnknown, health.technicians, health.roster ?? 0, health.passedOver ?? 0)
        >= 0
    else {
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

extension JoinCodeRecord {
  /// Devices from one image all give the same name, so a code for several numbers them.
  fileprivate func nextDeviceName(at site: SiteRecord) -> String? {
    guard admits > 1 else { return name }
    let number: String = " \(devices.count + 1)"
    return (name ?? site.name).prefix(Limits.nameCharacters - number.count) + number
  }
}

extension DeviceAPI.AuditMark {
  fileprivate init(_ head: AuditHead) { self.init(sequence: head.sequence, hash: head.hash) }
}
