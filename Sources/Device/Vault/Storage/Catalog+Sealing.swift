import Audit
import Cryptography
import EventLoop
import Gatekeeper
import ThumblatchModel

/// How bags and audit entries go into the tables and come out again.
extension Catalog {
  init(opening tables: Tables, keybag: Keybag, header: Tables.Header) throws {
    let sealed: [String: Bytes] = try tables.bags()
    @Sendable func open<Bag: Decodable & Sendable>(_ owner: String) throws -> Bag {
      guard let key = keybag.bagKeys[owner] else { throw ThumblatchError.damage("The keybag lacks a key") }
      return try JSON.decode(
        from: Label.ownerBag.open(
          sealed[owner], with: key, about: [header.vaultID, owner], called: "An owner's record"))
    }
    @Sendable func operators(_ names: ArraySlice<String>) -> Result<[(OperatorID, StoredOperator)], any Error>
    {
      Result { try names.map { (OperatorID(rawValue: $0), try open($0)) } }
    }
    let device: StoredDevice = try open(Owner.device.bagName)
    // With many operators this is most of the agent's start, so two cores share it.
    let names: [String] = keybag.bagKeys.keys.filter { $0 != Owner.device.bagName }
    let middle: Int = names.count / 2
    let (first, second) = onTwoThreads({ operators(names[..<middle]) }, { operators(names[middle...]) })
    self.init(
      deviceID: header.vaultID, anchor: header.anchor, keybag: keybag, device: device,
      operators: Dictionary(uniqueKeysWithValues: try first.get() + second.get()))
    try checkPayments(in: tables)
  }

  /// A payment that is forgotten could be paid again.
  private func checkPayments(in tables: Tables) throws {
    var found = OutboxState()
    found.secret = outbox.secret
    var page: [String] = try tables.paymentLookups(after: "")
    // The count also ends the walk through an index that is damaged into a circle.
    while let last = page.last, found.count <= outbox.count {
      found.add(page)
      page = try tables.paymentLookups(after: last)
    }
    guard found.count == outbox.count, found.roll == outbox.roll else {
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

  func append(_ rows: [AuditRow], to tables: Tables) throws {
    for row in rows {
      guard let sequence = row.entry.head?.sequence else { continue }
      let sealed: Bytes = try Label.audit.seal(
        JSON.encode(row), with: device.auditSecret, about: [deviceID, String(sequence)])
      // Only junk can lie ahead, and `auditPosition` has left a gap for it.
      try tables.dropAuditEntries(after: sequence)
      try tables.write(auditEntry: sealed, sequence: sequence)
      if row.dropped > 0 { try tables.dropAuditEntries(upTo: row.dropped) }
    }
  }

  /// Nil for a row that was altered.
  func openAuditRow(_ row: (sequence: Int64, sealed: Bytes)) -> AuditRow? {
    Label.audit.tryOpening(row.sealed, with: device.auditSecret, about: [deviceID, String(row.sequence)])
      .flatMap { try? JSON.decode(from: $0) }
  }

  /// Where the log goes on. If its end was cut off, that is after the last entry that the keybag vouches
  /// for. Rows after it that do not open keep their numbers. Either way the gap stays visible.
  func auditPosition(in tables: Tables) throws -> AuditPosition {
    let last: AuditPosition? = try tables.lastAuditEntries().lazy.compactMap { openAuditRow($0)?.position }
      .first
    var position: AuditPosition =
      last.flatMap { $0.head.sequence > keybag.audit.head.sequence ? $0 : nil } ?? keybag.audit
    // They are counted, because a junk row's own number could be anything.
    let damaged: Int64 = try tables.countAuditEntries(after: position.head.sequence)
    position.head = AuditHead(sequence: position.head.sequence + damaged, hash: position.head.hash)
    return position
  }
}
