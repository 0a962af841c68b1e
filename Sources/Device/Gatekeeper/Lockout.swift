import ThumblatchModel

/// What misses count against.
public enum Counter: Hashable, Sendable {
  case finger(OperatorID)
  case pin(OperatorID)
  case role(Role)
  /// Unlocking without a name.
  case device
}

/// A counter as it is stored.
public struct Tally: Equatable, Codable, Sendable {
  public var misses: Int = 0
  /// A wait is running. After a restart it starts again in full.
  public var isWaiting: Bool = false
  /// Ten misses: fingers give way to a PIN or a name, and a PIN is blocked.
  public var isExhausted: Bool = false

  public init() {}
}

/// Every counter that is not zero. A higher revision is newer.
public struct Tallies: Equatable, Sendable {
  public fileprivate(set) var counters: [Counter: Tally]
  public fileprivate(set) var revision: UInt64
  /// The opening of the vault that they were first read from.
  public let opening: UInt64
}

/// Counts misses and times the waits.
struct Lockout {
  /// This many misses in a row exhaust a counter.
  static let mostMisses: Int = 10

  private(set) var tallies: Tallies = Tallies(counters: [:], revision: 0, opening: 0)
  private var waitEnds: [Counter: Instant] = [:]
  /// When each counter that is not zero had its last miss. After a restart, that is the time of the start.
  private(set) var lastMisses: [Counter: Instant] = [:]

  mutating func restore(_ counters: [Counter: Tally], opening: UInt64, at now: Instant) {
    tallies = Tallies(counters: counters, revision: tallies.revision + 1, opening: opening)
    waitEnds = [:]
    lastMisses = counters.filter { $0.value.misses > 0 }.mapValues { _ in now }
    for (counter, tally) in counters where tally.isWaiting {
      waitEnds[counter] = now + Self.wait(after: tally.misses)
    }
  }

  /// 8 s from the third miss in a row, doubling up to 15 minutes.
  static func wait(after misses: Int) -> Duration {
    misses < 3 ? .zero : .seconds(min(8 << min(misses - 3, 7), 15 * 60))
  }

  subscript(counter: Counter) -> Tally { tallies.counters[counter] ?? Tally() }

  var nextDeadline: Instant? { waitEnds.values.min() }

  func waitLeft(_ counter: Counter, at now: Instant) -> Duration? {
    waitEnds[counter].flatMap { $0 > now ? $0 - now : nil }
  }

  mutating func miss(_ counter: Counter, mayExhaust: Bool = true, at now: Instant) {
    var tally: Tally = self[counter]
    tally.misses += 1
    tally.isWaiting = Self.wait(after: tally.misses) > .zero
    tally.isExhausted = mayExhaust && tally.misses >= Self.mostMisses
    lastMisses[counter] = now
    set(counter, to: tally)
    if tally.isWaiting { waitEnds[counter] = now + Self.wait(after: tally.misses) }
  }

  mutating func clear(_ counter: Counter) { set(counter, to: Tally()) }

  mutating func endWaits(at now: Instant) {
    for (counter, end) in waitEnds where end <= now {
      var tally: Tally = self[counter]
      tally.isWaiting = false
      set(counter, to: tally)
    }
  }

  mutating func set(_ counter: Counter, to tally: Tally) {
    guard tally != self[counter] else { return }
    tallies.counters[counter] = tally == Tally() ? nil : tally
    tallies.revision += 1
    if tally.misses == 0 { lastMisses[counter] = nil }
    if !tally.isWaiting { waitEnds[counter] = nil }
  }
}
