import BackendWire
import ThumblatchModel

/// The calls with which a device reaches its site's keyring and records. Nothing that they return is trusted.
public protocol SiteBackend: Sendable {
  func overview() async throws -> DeviceAPI.SiteOverview
  /// It may give only some of them.
  func read(_ names: [DeviceAPI.RecordName]) async throws -> [DeviceAPI.SealedRecord]
  /// False if another device has written first.
  func write(_ keyring: DeviceAPI.KeyringWrite) async throws -> Bool
  func write(_ records: DeviceAPI.RecordsWrite) async throws -> Bool
}

extension SiteBackend {
  /// It takes as many requests as the backend needs to give them all.
  public func readAll(_ names: [DeviceAPI.RecordName]) async throws -> [DeviceAPI.RecordName: DeviceAPI
    .SealedRecord]
  {
    var (sealed, waiting): ([DeviceAPI.RecordName: DeviceAPI.SealedRecord], [DeviceAPI.RecordName]) = (
      [:], names
    )
    while !waiting.isEmpty {
      for record in try await read(waiting) { sealed[record.name] = record }
      let before: Int = waiting.count
      waiting.removeAll { sealed[$0] != nil }
      guard waiting.count < before else {
        throw ThumblatchError(.serverError, "The backend did not give the records that it listed.")
      }
    }
    return sealed
  }
}

/// What a device stores of its site.
public protocol SiteCopy: Sendable {
  func membership() async throws -> SiteMembership
  func store(_ membership: SiteMembership) async throws
  /// By person, for everyone whom the device has a place for.
  func holdings() async throws -> [String: Holding]
  /// Merges all of it in one commit.
  func merge(_ deliveries: [String: Delivered]) async throws
  func parcels(of people: [String]) async throws -> [String: Parcel]
  /// Runs long work where it holds nothing up.
  func compute<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value
}

/// Brings a device and its backend to the same records.
///
/// It compares tags and keeps no place in a log, so the same steps serve a new device, one that was off for a month,
/// a new group key, and a backend that was restored.
public final class Exchange {
  private typealias Name = DeviceAPI.RecordName

  /// The two tags of one record.
  private struct Tags: Equatable {
    let theirs: String?
    let ours: String?
  }

  private static let peopleAtOnce: Int = 100
  /// After so many tries, other devices are still writing the same records, and this one had better wait.
  private static let mostPasses: Int = 12

  private let backend: any SiteBackend
  private let copy: any SiteCopy
  /// The differences that a transfer does not remove, as when the device has erased someone who is enrolled again.
  private var lasting: [Name: Tags] = [:]

  public init(between copy: any SiteCopy, and backend: any SiteBackend) {
    (self.copy, self.backend) = (copy, backend)
  }

  /// Call it when the device's operators have changed, since it may now have a place for what it passed over.
  public func lookAgain() { lasting = [:] }

  /// Returns a state of the backend that the device has wholly merged, and that lacks nothing of the device's.
  public func run() async throws -> DeviceAPI.SiteOverview {
    for _ in 0..<Self.mostPasses {
      let overview: DeviceAPI.SiteOverview = try await backend.overview()
      let membership: SiteMembership = try await copy.membership()
      let (next, replacement): (SiteMembership, String?) = try await copy.compute {
        try membership.following(overview)
      }
      let mayWrite: Bool = replacement == nil && next.key == membership.key
      var isLevel: Bool = false
      // A key that is about to be given up is read with one last time, since nobody else may have what is under it.
      if let key = membership.key {
        isLevel = try await level(with: overview, under: key, mayWrite: mayWrite)
      }
      if next != membership { try await copy.store(next) }
      if let replacement {
        _ = try await backend.write(DeviceAPI.KeyringWrite(replacement, replacing: overview.keyring))
      }
      if isLevel, mayWrite { return overview }
    }
    throw ThumblatchError(.busy, "The site's records kept changing while this device compared them.")
  }

  /// Whether the overview still describes the backend, and the device has all of it.
  private func level(with overview: DeviceAPI.SiteOverview, under key: GroupKey, mayWrite: Bool) async throws
    -> Bool
  {
    let holdings: [String: Holding] = try await copy.holdings()
    let tags: [Name: Tags] = try await copy.compute {
      try overview.people.reduce(into: [:]) { tags, listing in
        guard let record = holdings[listing.person]?.record else { return }
        for name in Name.all(of: listing.person) {
          tags[name] = Tags(
            theirs: listing.tag(of: name.part), ours: try key.tag(of: record, as: name, at: overview.site))
        }
      }
    }
    lasting = lasting.filter { tags[$0.key] == $0.value }
    let differing: [Name: Tags] = tags.filter { name, tags in
      holdings[name.person]?.lapsed != nil || (tags.theirs != tags.ours && lasting[name] == nil)
    }
    let people: [String] = Set(differing.keys.map(\.person)).sorted()
    var isLevel: Bool = true
    for start in stride(from: 0, to: people.count, by: Self.peopleAtOnce) {
      let batch: [String] = Array(people[start...].prefix(Self.peopleAtOnce))
      let wanted: [Name: Tags] = differing.filter { batch.contains($0.key.person) }
      let (deliveries, fetched) = try await fetch(wanted, at: overview.site, under: key, isCurrent: mayWrite)
      try await copy.merge(deliveries)
      guard mayWrite else { continue }
      let writes: [DeviceAPI.SealedRecord] = try await missing(
        from: deliveries, tagged: fetched, at: overview.site, under: key)
      for (name, theirs) in fetched where !writes.contains(where: { $0.name == name }) {
        lasting[name] = Tags(theirs: theirs, ours: wanted[name]?.ours)
      }
      for request in DeviceAPI.RecordsWrite.batches(of: writes, under: overview.keyring) {
        guard try await backend.write(request) else { return false }
        isLevel = false
      }
    }
    return isLevel
  }

  /// What the backend has under these names, and the tag of each as it was read.
  private func fetch(_ wanted: [Name: Tags], at site: String, under key: GroupKey, isCurrent: Bool)
    async throws
    -> ([String: Delivered], [Name: String?])
  {
    let sealed: [Name: DeviceAPI.SealedRecord] = try await backend.readAll(
      wanted.filter { $0.value.theirs.map(key.made) == true }.keys.sorted())
    return try await copy.compute {
      var (deliveries, tags): ([String: Delivered], [Name: String?]) = ([:], [:])
      // A person's credentials come before their uses.
      for name in wanted.keys.sorted() {
        var delivered: Delivered = deliveries[name.person] ?? Delivered(isComplete: isCurrent)
        let tag: String? = sealed[name]?.tag ?? wanted[name]?.theirs
        if let parcel = try sealed[name].flatMap({ try key.open($0, at: site) }) {
          if name.part == .uses {
            delivered.parcel.record.addUses(from: parcel.record)
          } else {
            delivered.parcel = parcel
          }
        } else if tag != nil {
          delivered.isComplete = false
        }
        (deliveries[name.person], tags[name]) = (delivered, .some(tag))
      }
      return (deliveries, tags)
    }
  }

  /// The records to which the device has something to add. Each also has all that was delivered, even where the
  /// device keeps less, and replaces only that very version.
  private func missing(
    from deliveries: [String: Delivered], tagged tags: [Name: String?], at site: String, under key: GroupKey
  ) async throws -> [DeviceAPI.SealedRecord] {
    let ours: [String: Parcel] = try await copy.parcels(of: Array(deliveries.keys))
    return try await copy.compute {
      try tags.sorted { $0.key < $1.key }.compactMap { name, theirs in
        guard let own = ours[name.person], let delivered = deliveries[name.person]?.parcel else { return nil }
        let merged: Parcel =
          name.part == .uses ? Parcel(own.record.merged(with: delivered.record)) : own.merged(with: delivered)
        // Not by their tags, or two releases that spell one record differently would overwrite each other for ever.
        guard merged.record.part(name.part) != delivered.record.part(name.part) else { return nil }
        return try key.seal(merged, as: name, at: site)?.replacing(theirs)
      }
    }
  }
}
