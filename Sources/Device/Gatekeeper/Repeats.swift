import ThumblatchModel

/// Folds what happens again and again into one entry of the log an hour. The first time always gets an entry of its own.
public struct Repeats<Key: Hashable & Sendable>: Sendable {
  public static var window: Duration { .seconds(3600) }

  private static var mostUnrepeated: Int { 512 }

  private var runs: [Key: (logged: Instant, unlogged: Int)] = [:]

  public init() {}

  /// Counts one more time. It returns nil if that is all there is to do. Otherwise an entry is needed that stands for
  /// the returned number of times, and `noteLogged` is to be called once it is written.
  public mutating func count(_ key: Key, at now: Instant) -> Int? {
    guard let run = runs[key] else { return 1 }
    guard now - run.logged < Self.window else { return run.unlogged + 1 }
    runs[key]?.unlogged += 1
    return nil
  }

  public mutating func noteLogged(_ key: Key, at now: Instant) {
    runs[key] = (now, 0)
    guard runs.count > Self.mostUnrepeated else { return }
    // Much happens only once. Forgetting the oldest of that loses no count: the next time gets an entry of its own.
    let once: [(key: Key, logged: Instant)] = runs.filter { $0.value.unlogged == 0 }.map {
      ($0.key, $0.value.logged)
    }
    guard once.count > Self.mostUnrepeated else { return }
    forget(once.sorted { $0.logged < $1.logged }.prefix(Self.mostUnrepeated / 4).map(\.key))
  }

  /// The runs that have stopped, or with nil all of them, each with the number of times that no entry stands for yet.
  public func ended(by now: Instant?) -> [(key: Key, unlogged: Int)] {
    runs.filter { _, run in now.map { $0 - run.logged >= Self.window * 2 } ?? true }
      .sorted { $0.value.logged < $1.value.logged }.map { ($0.key, $0.value.unlogged) }
  }

  public mutating func forget(_ keys: [Key]) {
    for key in keys { runs[key] = nil }
  }
}
