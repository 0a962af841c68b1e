import ThumblatchModel

/// What the touches of one enrollment amount to: the largest group of them that are of one finger.
public struct Assembly: Sendable {
  /// Beyond any enrollment's number of touches. It bounds the work that a file from elsewhere can cause.
  static let mostTouches: Int = 16

  /// The positions of the touches in that group, in the order in which they were laid over each other.
  public let members: [Int]
  /// How well the group's touches match each other.
  public let quality: Quality
  /// The group as one map. Nil unless it holds most of the usable touches, since it may otherwise be anyone's finger.
  public let mosaic: Mosaic?
  /// Why these touches should not stand as an enrollment.
  public let flaw: TemplateFlaw?

  public init(_ touches: [Touch]) {
    let maps: [MinutiaMap] = removingSensorMarks(from: Array(touches.prefix(Self.mostTouches))).map(
      MinutiaMap.init)
    let prospects: [Float] = maps.map(\.bestCaseScore)
    let usable: [Int] = maps.indices.filter { prospects[$0] >= Threshold.usable }.sorted {
      prospects[$0] > prospects[$1]
    }
    let probes: [(position: Int, probe: Probe)] = usable.map { ($0, Probe(maps[$0])) }
    var groups: [Group] = []
    for first in usable where !groups.contains(where: { $0.members.contains(first) }) {
      var group = Group(members: [first], mosaic: Mosaic(maps[first]))
      while group.takeBest(of: probes) {}
      groups.append(group)
    }
    let largest: Group? = groups.max { $0.members.count < $1.members.count }
    members = largest?.members ?? []
    let scores: [Float] = largest?.scores ?? []
    quality = Quality(finger: scores.reduce(0, +) / Float(max(scores.count, 1)))
    // One good touch among poor ones may be that of someone who was helping.
    let isLone: Bool = members.count == 1 && maps.count > 2
    mosaic = 2 * members.count > usable.count && !isLone ? largest?.mosaic : nil
    flaw = members.count < usable.count ? .mixed : mosaic == nil ? .unusable : nil
  }

  private struct Group {
    var members: [Int]
    var mosaic: Mosaic
    /// With which each member after the first joined.
    var scores: [Float] = []

    /// Adds the touch that matches best, or the first that leaves no doubt. False if no other touch belongs.
    mutating func takeBest(of touches: [(position: Int, probe: Probe)]) -> Bool {
      var best: (position: Int, map: MinutiaMap, alignment: Alignment, score: Float)?
      for (position, probe) in touches where !members.contains(position) {
        guard let comparison = Comparison(probe, mosaic) else { continue }
        let score: Float = comparison.score
        if score > best?.score ?? Threshold.sameFinger {
          best = (position, probe.map, comparison.alignment, score)
        }
        if score > Threshold.usable { break }
      }
      guard let best else { return false }
      members.append(best.position)
      scores.append(best.score)
      mosaic = Mosaic(mosaic.map.merging(best.map, best.alignment))
      return true
    }
  }
}
