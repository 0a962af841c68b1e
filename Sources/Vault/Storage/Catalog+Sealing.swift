import Audit
import Cryptography
import Gatekeeper
import ThumblatchModel

/// How bags and audit entries go into the tables and come out again.
extension Catalog {
  init(opening tables: Tables, keybag: Keybag, header: Tables.Header) throws {
    let sealed: [String: Bytes] = try tables.bags()
    func open<Bag: Decodable>(_ owner: String) throws -> Bag {
      guard let key = keybag.bagKeys[owner] else { throw ThumblatchError.damage("The keybag lacks a key") }
      return try JSON.decode(
        from: Label.ownerBag.open(
          sealed[owner], with: key, about: [header.vaultID, owner], called: "An owner's record"))
    }
    let ids: [OperatorID] = keybag.bagKeys.keys.filter { $0 != Owner.device.bagName }.map(OperatorID.init)
    self.init(
      deviceID: header.vaultID, anchor: header.anchor, keybag: keybag, device: try open(Owner.device.bagName),
      operators: Dictionary(uniqueKeysWithValues: try ids.map { ($0, try open($0.rawValue)) }))
    // A payment that is forgotten could be paid again.
    guard try tables.paymentCount() == device.outbox.count else {
      throw ThumblatchError.damage("Payments are missing")
    }
  }

  /// Seals each bag under a new key, which goes into the keybag. Nil stands for an owner who is gone.
  mutating func sealBags(of owners: Set<Owner>) throws -> [String: Bytes?] {
    try owners.reduce(into: [:]) { sealed, owner in
      let plain: Bytes? =
        switch owner {
        case .device: try JSON.encode(device)
        case .operator(let id): try operators[id].map { try JSON.encode($0) }
        }
      let key: Secret = .random()
      keybag.bagKeys[owner.bagName] = plain == nil ? nil : key
      sealed[owner.bagName] = .some(
        try plain.map { try Label.ownerBag.seal($0, with: key, about: [deviceID, owner.bagName]) })
    }
  }

  func append(_ entries: [AuditEntry], to tables: Tables, keeping limit: Int) throws {
    for entry in entries {
      guard let sequence = entry.head?.sequence else { continue }
      let sealed: Bytes = try Label.audit.seal(
        JSON.encode(entry), with: device.auditSecret, about: [deviceID, String(sequence)])
      try tables.write(auditEntry: sealed, sequence: sequence)
      try tables.dropAuditEntries(upTo: sequence - Int64(limit))
    }
  }

  /// Nil for an entry that was altered.
  func openAuditEntry(_ row: (sequence: Int64, sealed: Bytes)) -> AuditEntry? {
    Label.audit.tryOpening(row.sealed, with: device.auditSecret, about: [deviceID, String(row.sequence)])
      .flatMap { try? JSON.decode(from: $0) }
  }

  /// Where the log goes on. If its end was cut off, that is after the last entry that the keybag vouches
  /// for, so that the gap stays visible.
  func auditHead(in tables: Tables) throws -> AuditHead {
    var head: AuditHead = keybag.auditHead
    var last: Int64 = try tables.lastAuditSequence()
    // Past a few damaged entries there is no telling where the log ended.
    for _ in 0..<16 where last > head.sequence {
      if let found = try tables.auditEntries(after: last - 1, limit: 1).first.flatMap(openAuditEntry)?.head {
        head = found
      }
      last -= 1
    }
    return head
  }
}
