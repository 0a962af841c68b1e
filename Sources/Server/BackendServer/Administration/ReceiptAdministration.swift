import BackendWire
import ThumblatchModel

/// What the administrator can do with receipts and managers' keys.
public struct ReceiptAdministration: Sendable {
  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// What one device or all have handed in, in the order of their arrival.
  public func receipts(of device: String?, onlyFlagged: Bool, onlyHeld: Bool) throws -> [ReceiptRecord] {
    try database.snapshot { store in
      try store.receipts.all(of: Self.known(device, in: store), onlyFlagged: onlyFlagged, onlyHeld: onlyHeld)
    }
  }

  /// By a payment's id or key, an offline receipt's hash, or the app's own id, which `device` may have to single out.
  public func receipt(_ text: String, on device: String? = nil) throws -> Receipt {
    try database.snapshot { store in
      let (name, device): (String, String?) = (text.trimmed, try Self.known(device, in: store))
      if let record = try store.receipts.find(hash: name) { return try Self.receipt(in: record) }
      var paid: [LedgerEntry] =
        try store.ledger.entry(id: name).map { [$0] } ?? store.ledger.entries(withKey: name)
      var held: [ReceiptRecord] = []
      if paid.isEmpty {
        (paid, held) = (
          try store.ledger.entries(withReference: name), try Self.held(as: name, on: device, in: store)
        )
      }
      paid = paid.filter { device == nil || $0.device == device }
      try Self.requireOne(
        called: name, among: paid.map { ($0.id, $0.device) } + held.map { ($0.hash, $0.device) },
        else: "No payment has the id \(name.quoted), and no receipt has it as its hash.")
      if let record = held.first { return try Self.receipt(in: record) }
      guard let receipt = paid.first?.receipt else {
        throw ThumblatchError(.notFound, "The account's PIN paid this, so nothing was signed.")
      }
      return receipt
    }
  }

  private static func receipt(in record: ReceiptRecord) throws -> Receipt {
    guard let proof = record.proof else {
      throw ThumblatchError(.notFound, "Its device handed this in without a receipt.")
    }
    return proof.receipt
  }

  /// The held receipts to which an app gave this id.
  private static func held(as name: String, on device: String?, in store: Store) throws -> [ReceiptRecord] {
    try store.receipts.held(withReference: name).filter { device == nil || $0.device == device }
  }

  private static func requireOne(
    called name: String, among found: [(id: String, device: String?)], else lack: String
  )
    throws
  {
    guard !found.isEmpty else { throw ThumblatchError(.notFound, lack) }
    guard found.count > 1 else { return }
    let some: [String] = found.prefix(5).map { $0.id + ($0.device.map { " on the device \($0)" } ?? "") }
    throw ThumblatchError(
      .invalidRequest,
      "\(name.quoted) is ambiguous, since \(found.count) payments have that id. Give --device, or one of these in its "
        + "place: \(some.joined(separator: ", "))\(found.count > some.count ? ", …" : ".")")
  }

  /// Enters all of these receipts as held, or none. One that is known already stays as it is.
  public func hold(imported receipts: [(text: Bytes, line: Int)]) throws -> [ReceiptRecord] {
    let now: Moment = .now
    return try database.transaction { store in
      let intake = try ReceiptIntake(in: store, serving: nil)
      return try receipts.map { text, line in
        do {
          let reading: ReceiptIntake.Reading = try intake.read(text, at: now)
          return try store.receipts.find(hash: reading.receipt.hash)
            ?? intake.enter(
              reading, from: store.devices.require(id: reading.receipt.device), in: store, at: now
            )
            .0
        } catch {
          guard let cause = (error as? Refusal)?.message ?? (error as? ThumblatchError)?.message else {
            throw error
          }
          throw ThumblatchError(.invalidRequest, "Nothing was imported. Line \(line): \(cause)")
        }
      }
    }
  }

  /// Ends a hold, and wakes the device so that it learns the outcome.
  ///
  /// A queued receipt that is released is settled like any other, and so may still fail. One that a restore has left
  /// without cover stays held instead. `name` says which account pays, where the backend does not know the receipt's key.
  public func decide(
    receipt hash: String, on device: String? = nil, release: Bool, account name: String? = nil
  ) throws -> ReceiptRecord {
    try database.pushing { store in
      let now: Moment = .now
      let found: [ReceiptRecord] =
        try store.receipts.find(hash: hash.trimmed).map { [$0] }
        ?? Self.held(as: hash.trimmed, on: Self.known(device, in: store), in: store)
      try Self.requireOne(
        called: hash, among: found.map { ($0.hash, $0.device) },
        else:
          "No receipt has the hash \(hash.quoted), and none that is held has it as its id. \"receipt list --held\" shows those."
      )
      var receipt: ReceiptRecord = found[0]
      guard receipt.status == .pending else {
        throw ThumblatchError(.alreadyExists, "The receipt is not held: it has \(receipt.status.rawValue).")
      }
      let account: Account? =
        try release ? Self.payer(ofReleased: receipt, named: name, in: store) : store.payer(of: receipt)
      try store.postToLedger(
        &receipt, on: account, refusal: release ? nil : "The administrator declined it.", hold: nil, at: now)
      try store.receipts.saveOutcome(of: receipt)
      if let account { try store.enterProvenClaims(on: account, at: now) }
      try store.push(
        PushPayload(.orders), to: [store.devices.find(id: receipt.device)?.pushAddress],
        until: now + PushCache.lifetime)
      return receipt
    }
  }

  /// Throws unless the receipt can be released now.
  private static func payer(ofReleased receipt: ReceiptRecord, named name: String?, in store: Store) throws
    -> Account
  {
    func refusal(_ cause: String) -> ThumblatchError {
      ThumblatchError(.notPermitted, "It stays held. \(cause)")
    }

    guard try !store.holdsTopUp(refundedBy: receipt.envelope, of: store.payer(of: receipt)?.id) else {
      throw refusal("The top-up that this refunds is held too. Decide on that first.")
    }
    guard receipt.claimed != .damaged else {
      throw refusal(
        "Its record is lost, so it can only be declined. If the app has kept the receipt, import that.")
    }
    let key: Enrollment?
    do { key = try store.enrollment(behind: receipt) } catch let fault as Refusal {
      throw refusal(fault.message)
    }
    guard let account = try name.map(store.accounts.require(named:)) ?? store.payer(of: receipt) else {
      let lack: String =
        receipt.claimedAccount.map { "There is no account \($0.quoted). Add it, or name" }
        ?? "The backend does not know its key. Name"
      throw refusal("\(lack) the account that pays with --account.")
    }
    guard (key?.account ?? account.id) == account.id else { throw refusal("Its key is another account's.") }
    if receipt.claimed != nil, let obstacle = try store.obstacle(toClaimed: receipt, on: account) {
      throw refusal(obstacle)
    }
    if let lack = try store.lackOfCover(for: receipt, on: account) { throw refusal(lack) }
    return account
  }

  public func managers(on device: String?) throws -> [ManagerRecord] {
    try database.snapshot { try $0.managers.all(on: Self.known(device, in: $0)) }
  }

  private static func known(_ id: String?, in store: Store) throws -> String? {
    try id.map { try store.devices.require(id: $0).id }
  }
}
