import ThumblatchModel

/// Takes touches until five of them are good ones of one finger. It says after each what to do next.
///
/// A touch that does not belong with the others is kept aside and not thrown away. It may be the others that are the
/// strays, or a later touch may bridge the gap between them.
public struct Enrollment: Sendable {
  public enum Step: Sendable, Equatable {
    /// So many touches count now, and the last one was this good.
    case taken(done: Int, Quality)
    case retry(RetryReason)
    /// Store these touches, by their positions among all that were added. The qualities are the last touch's and the
    /// finger's.
    case finished(keeping: [Int], touch: Quality, finger: Quality)
    /// Too many touches were of no use.
    case unreadable
  }

  public static let touchesNeeded: Int = 5
  private static let mostRetriesInARow: Int = 5
  private static let mostRetries: Int = 10

  /// The usable touches, each with its position among all.
  private var kept: [(position: Int, touch: Touch)] = []
  private var added: Int = 0
  private var done: Int = 0
  private var retries: Int = 0
  private var retriesInARow: Int = 0

  public init() {}

  public mutating func add(_ touch: Touch) -> Step {
    added += 1
    let map = MinutiaMap(touch.minutiae)
    guard map.isUsable else { return refuse(touch.advice) }
    kept.append((added - 1, touch))
    let group: [Int] = Assembly(kept.map(\.touch)).members
    // Nothing is left of a touch whose minutiae are all the sensor's own.
    guard group.count > done else { return refuse(group.isEmpty ? .wipeFinger : .differentFinger) }
    let quality = Quality(touch: map)
    guard group.count >= Self.touchesNeeded else {
      (done, retriesInARow) = (group.count, 0)
      return .taken(done: done, quality)
    }
    // The five are judged once more by themselves, as they will be whenever they are read from the vault.
    let chosen: [(position: Int, touch: Touch)] = group.prefix(Self.touchesNeeded).sorted().map { kept[$0] }
    let finger = Assembly(chosen.map(\.touch))
    guard finger.members.count == Self.touchesNeeded else { return refuse(.differentFinger) }
    if let stray = Self.stray(among: chosen.map(\.touch)) {
      kept.removeAll { $0.position == chosen[stray].position }
      return refuse(.differentFinger)
    }
    return .finished(keeping: chosen.map(\.position), touch: quality, finger: finger.quality)
  }

  /// A stray can get into the group by a chance likeness to one other touch. Against all the others together, it shows.
  /// A touch that the others need to hold together cannot be judged in this way.
  private static func stray(among touches: [Touch]) -> Int? {
    touches.indices.first { index in
      let others = Assembly(touches.indices.filter { $0 != index }.map { touches[$0] })
      guard others.members.count == touches.count - 1, let mosaic = others.mosaic else { return false }
      return mosaic.score(Probe(touches[index])) < Threshold.stray
    }
  }

  /// Counts a touch that is of no use. The reader calls for this too, when it makes nothing of one.
  public mutating func refuse(_ reason: RetryReason) -> Step {
    retries += 1
    retriesInARow += 1
    return retries >= Self.mostRetries || retriesInARow >= Self.mostRetriesInARow
      ? .unreadable : .retry(reason)
  }
}
