import Audit
import Cryptography
import EventLoop
import FoundationEssentials
import Gatekeeper
import Posix
import Roaming
import ThumblatchModel

/// An erasure that has been committed. Only the vault can make one, so it signs for no other.
public struct Erased: Sendable {
  fileprivate let receipt: ErasureReceipt
  public let keys: [ItemKey]
  /// The reader of each template that did not open, so that no chip can be told to forget it.
  public fileprivate(set) var damaged: [Sensor] = []
  public fileprivate(set) var isOnRoster: Bool = false
}

extension StaffStore {
  /// Removes an operator, unless that was done before, and all of theirs from the log but their opaque id.
  public func eraseOperator(_ grant: consuming Grant) throws(ThumblatchError) -> Erased {
    let terms: Terms = try vault.accept(grant)
    guard case .remove(let id) = terms.deed.change else { throw .wrongGrant }
    let stored: StoredOperator? = try catalog().operators[id]
    let templates: [Template] = stored?.templates ?? []
    var items: Int = stored?.items.count { !$0.isDestroyed } ?? 0
    var damaged: [Sensor] = []
    try vault.logRepeats()
    try vault.commit { draft, store in
      if stored != nil {
        try Change.remove(id).check(among: draft.catalog.operators)
        // So the log names only the device's items that end with their fingers.
        draft[id]?.items = []
        var editor = OperatorEditor(draft: draft, id: id, terms: terms)
        editor.mark([.erasure])
        try editor.apply(.remove(id), .none)
        draft = editor.draft
        items += editor.itemsDestroyed
      }
      for template in templates {
        if case .failure = try store.read(template, of: id) { damaged.append(template.sensor) }
      }
      draft.note(.erased, under: terms) { $0.detail = ErasureReceipt.Kind.operator.rawValue }
      let unknown = ThumblatchError(
        .notFound, "No operator is called \(id.rawValue.quoted), and the log has nobody with that id.")
      try draft.blankLog(in: store, ifNone: stored == nil ? unknown : nil) { $0.concerns(id) }
    }
    return Erased(
      receipt: try receipt(
        .operator, id.rawValue, stored?.name.description ?? id.rawValue, fingers: templates.count,
        items: items),
      keys: stored?.items.map { $0.key(of: .operator(id)) } ?? [], damaged: damaged,
      isOnRoster: stored?.person != nil)
  }

  /// Removes the keys and secrets that a Unix user made, whoever owns them, and what the log says of them.
  public func eraseApp(_ grant: consuming Grant, called name: String) throws(ThumblatchError) -> Erased {
    let terms: Terms = try vault.accept(grant)
    guard case .maintain(.eraseApp(let user)) = terms.deed else { throw .wrongGrant }
    let before: Catalog = try catalog()
    let keys: [ItemKey] = before.owners.flatMap { owner in
      before.items(of: owner).filter { $0.user == user }.map { $0.key(of: owner) }
    }
    try vault.logRepeats()
    try vault.commit { draft, store in
      for key in keys { draft[key] = nil }
      draft.note(.erased, under: terms) { $0.detail = "\(ErasureReceipt.Kind.app.rawValue) \(user)" }
      var labels = Set(keys.map(\.label))
      try draft.blankLog(in: store) { entry in
        if entry["user"] == String(user) {
          if entry.namesAppItem, let label = entry["item"] { labels.insert(label) }
          return true
        }
        // The log has the caller, who is not the app where root used an item or a technician ended it.
        let isOnBehalf: Bool = entry["user"] == "0" || entry["event"] == AuditRecord.Event.wipe.rawValue
        return isOnBehalf && labels.contains(entry["item"] ?? "")
      }
    }
    let items: Int = keys.count { before.item($0)?.isDestroyed == false }
    return Erased(
      receipt: try receipt(.app, String(user), name, fingers: 0, items: items), keys: keys)
  }

  public func signReceipt(for erased: Erased, fingersLeftOnReader: Int) throws(ThumblatchError)
    -> ErasureReceipt
  {
    var receipt: ErasureReceipt = erased.receipt
    receipt.fingersLeftOnReader = fingersLeftOnReader
    let digest: Bytes = sha256(receipt.signedBytes)
    receipt.signature = Data(try vault.withStore { try $0.deviceKey().sign(digest: digest) })
    return receipt
  }

  private func receipt(
    _ kind: ErasureReceipt.Kind, _ subject: String, _ name: String, fingers: Int, items: Int
  )
    throws(ThumblatchError) -> ErasureReceipt
  {
    try vault.withStore { store in
      ErasureReceipt(
        device: store.catalog.deviceID, kind: kind, subject: subject, name: name,
        time: WallClock.timestamp(WallClock.unixSeconds), clockTrusted: WallClock.isKeptRight,
        fingersDestroyed: fingers, itemsDestroyed: items, entry: store.audit.head)
    }
  }
}

extension Draft {
  /// Takes the free text out of the entries that `concerns` picks, which sees them oldest first. If it picks
  /// none, the commit fails with `ifNone`.
  ///
  /// The whole log is sealed under a new secret. So no present key opens the copies of its rows that stay in
  /// the journal, in a page's slack, in flash or in an older vault.db.
  mutating func blankLog(
    in store: Store, ifNone: ThumblatchError? = nil, where concerns: @escaping (AuditEntry) -> Bool
  ) throws {
    let blanker = try AuditBlanker(sign: store.deviceKey().sign)
    let before: Catalog = catalog
    device.auditSecret = .random()
    device.blankedUpTo = store.audit.head.sequence
    revokes = true
    let (after, last): (Catalog, Int64) = (catalog, store.audit.head.sequence)
    rewrite = { tables in
      var (reached, failure): (Int64, ThumblatchError?) = (0, ifNone)
      while true {
        let page = try tables.auditEntries(after: reached, limit: Int(AuditEntry.pageSize))
        // The number also ends the walk through a table that is damaged into a circle.
        guard let end = page.last?.sequence, end > reached, reached < last else { break }
        reached = end
        Loop.vault.noteProgress()
        for stored in page {
          guard let row = before.openAuditRow(stored) else { continue }
          var entry: AuditEntry = row.entry
          if concerns(entry) { (entry, failure) = (try blanker.entry(entry, without: entry.freeText), nil) }
          try tables.write(
            auditEntry: Label.audit.seal(
              JSON.encode(AuditRow(entry: entry, dropped: row.dropped)), with: after.device.auditSecret,
              about: [after.deviceID, String(stored.sequence)]),
            sequence: stored.sequence)
        }
      }
      if let failure { throw failure }
    }
  }
}

extension AuditEntry {
  func concerns(_ id: OperatorID) -> Bool {
    self["subject"] == id.rawValue || self["operator"]?.contains(id.rawValue) == true
  }

  fileprivate var namesAppItem: Bool {
    [ItemKey.Kind.secret, .key].contains { self["item"]?.hasPrefix("\($0.rawValue):") == true }
  }

  /// The members that hold what a person or an app supplied. A payment's entries are part of its receipt.
  fileprivate var freeText: Set<String> {
    switch self["event"].flatMap(AuditRecord.Event.init(rawValue:)) {
    case .approval, .settled: []
    // The roster, which every device of a fleet can read, has the name for the id in a `rostered` entry.
    case .sign, .decrypt, .exported, .enrolled, .unenrolled, .fingerRetired, .rostered:
      ["item", "purpose", "detail"]
    default: ["item", "purpose"]
    }
  }
}
