import BackendWire
import TestSupport
import ThumblatchModel

@testable import Roaming

struct Lost: Error {}

/// A backend with a network that loses, delays and repeats messages. One task drives all of it.
final class SimulatedSite: @unchecked Sendable {
  struct Tables {
    var keyring: String?
    var records: [DeviceAPI.RecordName: DeviceAPI.SealedRecord] = [:]
    var revoked: [String] = []
  }

  let people = (1...5).map { "person\($0)" }
  let key = SiteKey()
  var chance: SeededGenerator
  var tables = Tables()
  var backups: [Tables] = []
  var isFaulty = false
  /// Writes that are still on their way, or are about to arrive again.
  var travelling: [() -> Bool] = []
  /// Lets something else happen while a message is on its way.
  var meanwhile: () async -> Void = {}

  init(seed: UInt64) { chance = SeededGenerator(seed: seed) }

  func happens(oneIn count: Int) -> Bool { isFaulty && Int.random(in: 0..<count, using: &chance) == 0 }

  func overview(of tables: Tables) -> DeviceAPI.SiteOverview {
    DeviceAPI.SiteOverview(
      site: "site", revision: 0, state: "", keyring: tables.keyring, revoked: tables.revoked,
      people: people.map { DeviceAPI.Listing(of: $0, tags: tables.records.mapValues(\.tag)) })
  }

  /// What a reply is made from, which for a late one is an earlier state.
  func read(for device: String) async throws -> Tables {
    if happens(oneIn: 12) || tables.revoked.contains(device) { throw Lost() }
    let answered = happens(oneIn: 12) ? chance.pick(backups + [tables]) : tables
    if happens(oneIn: 6) { await meanwhile() }
    return answered
  }

  func write(for device: String, _ change: @escaping (inout Tables) -> Bool) async throws -> Bool {
    let arrive = { [unowned self] in !tables.revoked.contains(device) && change(&tables) }
    if happens(oneIn: 4) { await meanwhile() }
    if happens(oneIn: 5) { travelling.append(arrive) }
    if happens(oneIn: 8) { throw Lost() }
    let isStored = arrive()
    if happens(oneIn: 8) { throw Lost() }
    return isStored
  }
}

/// A device that keeps its copy in memory, and runs the real exchange.
final class SimulatedDevice: SiteBackend, SiteCopy, @unchecked Sendable {
  let id: String
  unowned let site: SimulatedSite
  var clock: Int64
  var held: [String: Holding]
  /// By person, and then by the name of a finger's slot.
  var prints: [String: [String: Secret]] = [:]
  private(set) var stored: SiteMembership
  private(set) var keysEverHeld: Set<String> = []
  /// Each key that it wrote under, with the devices that it then knew to be revoked.
  private(set) var writes: [(key: String, revoked: Set<String>)] = []
  private(set) var isExchanging = false
  private lazy var exchange = Exchange(between: self, and: self)

  init(_ id: String, at site: SimulatedSite, clock: Int64) throws {
    (self.id, self.site, self.clock) = (id, site, clock)
    held = Dictionary(uniqueKeysWithValues: site.people.map { ($0, Holding()) })
    stored = try SiteMembership(admitting: id, to: site.overview(of: site.tables), with: site.key, after: nil)
    keysEverHeld.formUnion([stored.key?.id].compactMap { $0 })
  }

  var author: SharedRecord.Author { SharedRecord.Author(device: id, now: clock) }

  @discardableResult
  func run() async -> Bool {
    isExchanging = true
    defer { isExchanging = false }
    return (try? await exchange.run()) != nil
  }

  func restart() { exchange = Exchange(between: self, and: self) }

  /// Makes a change, and keeps the prints of the fingers that the record then has.
  func edit(_ person: String, taking parcel: Parcel = Parcel(), _ change: (inout Holding) -> Void) {
    let before = held[person]!
    change(&held[person]!)
    prints[person] = held[person]!.fingers.reduce(into: [:]) { kept, entry in
      let slot = entry.finger!
      let own = entry.isSame(as: before.record.entry(for: slot)) ? prints[person]?[slot.name] : nil
      kept[slot.name] = own ?? parcel.prints(of: entry)?.first
    }
  }

  func overview() async throws -> DeviceAPI.SiteOverview { site.overview(of: try await site.read(for: id)) }

  func read(_ names: [DeviceAPI.RecordName]) async throws -> [DeviceAPI.SealedRecord] {
    let tables = try await site.read(for: id)
    return names.prefix(site.happens(oneIn: 3) ? 1 : names.count).compactMap { tables.records[$0] }
  }

  func write(_ request: DeviceAPI.KeyringWrite) async throws -> Bool {
    try await site.write(for: id) { tables in
      guard request.replaces == tables.keyring.map(DeviceAPI.keyringHash) else { return false }
      tables.keyring = request.keyring
      return true
    }
  }

  func write(_ request: DeviceAPI.RecordsWrite) async throws -> Bool {
    writes += request.records.map { (String($0.tag.prefix(12)), stored.revoked) }
    return try await site.write(for: id) { tables in
      guard request.keyring == tables.keyring.map(DeviceAPI.keyringHash) else { return false }
      let fitting = request.records.filter { $0.replaces == tables.records[$0.name]?.tag }
      for record in fitting { tables.records[record.name] = record }
      return fitting.count == request.records.count
    }
  }

  func membership() -> SiteMembership { stored }

  func store(_ membership: SiteMembership) {
    stored = membership
    keysEverHeld.formUnion([membership.key?.id].compactMap { $0 })
  }

  func holdings() -> [String: Holding] { held }

  func merge(_ deliveries: [String: Delivered]) {
    for (person, delivered) in deliveries {
      edit(person, taking: delivered.parcel) { [author] in $0 = $0.merged(with: delivered, by: author) }
    }
  }

  func parcels(of people: [String]) -> [String: Parcel] {
    people.reduce(into: [:]) {
      $0[$1] = Parcel(held[$1]!.record, prints: prints[$1]?.mapValues { [$0] } ?? [:])
    }
  }

  func compute<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) throws -> Value { try work() }
}
