/// A guess that one of the probe's minutiae is one of the mosaic's, because many of their edges agree.
struct Seed {
  private static let most: Int = 24
  private static let fewestSharedEdges: Int = 2

  /// The index and the place of each of the two.
  let probe: Int
  let template: Int
  let from: Vector
  let to: Vector
  private let turn: Vector
  private let weight: Float
  /// The weight of this seed and of all those that lay the probe on the mosaic in the same way.
  private(set) var support: Float
  private var rotationSum: Vector

  /// The rotation that best suits this seed and those that support it.
  var rotation: Vector { rotationSum.unit }

  /// The best seeds, each with its support. This is all the work that a search does for most fingers.
  static func find(_ probe: Probe, in mosaic: Mosaic) -> [Seed] {
    var seeds: [Seed] = []
    seeds.reserveCapacity(most)
    let likest: [(bit: Int, shared: Int)] = mosaic.anchors.indices.map { probe.likest(to: $0, in: mosaic) }
    for shared in stride(from: likest.reduce(0) { max($0, $1.shared) }, through: fewestSharedEdges, by: -1) {
      for anchor in likest.indices where likest[anchor].shared == shared && seeds.count < most {
        seeds.append(
          Seed(probe, probe.minutiaOfBit[likest[anchor].bit], mosaic, Int(mosaic.anchors[anchor]), shared))
      }
      if seeds.count == most { break }
    }
    for later in seeds.indices {
      for earlier in 0..<later {
        guard let rotation = seeds[later].rotation(sharedWith: seeds[earlier]) else { continue }
        seeds[later].support += seeds[earlier].weight
        seeds[earlier].support += seeds[later].weight
        seeds[later].rotationSum += rotation
        seeds[earlier].rotationSum += rotation
      }
    }
    return seeds
  }

  private init(_ probe: Probe, _ probeIndex: Int, _ mosaic: Mosaic, _ templateIndex: Int, _ sharedEdges: Int)
  {
    let (ours, theirs) = (probe.map.minutiae[probeIndex], mosaic.map.minutiae[templateIndex])
    (self.probe, template, from, to) = (probeIndex, templateIndex, ours.place, theirs.place)
    turn = theirs.direction.relative(to: ours.direction)
    // Among minutiae that all point one way, edges agree by chance.
    weight = (Float(sharedEdges) - 1.5) / (1 + 0.5 * (ours.doubts[1] + theirs.doubts[1]))
    // Two directions tell the rotation about as well as a second seed 40 pixels away does.
    (support, rotationSum) = (weight, turn * (40 * 40))
  }

  /// The rotation of the line between two seeds, longer the more it is worth. Nil if they cannot both be right.
  private func rotation(sharedWith other: Seed) -> Vector? {
    guard turn.dot(other.turn) > 0.88, probe != other.probe else { return nil }
    let (ours, theirs): (Vector, Vector) = (other.from - from, other.to - to)
    let length: Float = ours.length
    let slack: Float = 7 + 0.2 * length
    guard abs(length - theirs.length) < 0.55 * slack,
      (ours.rotated(by: (turn + other.turn).unit) - theirs).squaredLength < slack * slack
    else { return nil }
    return theirs.relative(to: ours) / (1 + ours.squaredLength / (100 * 100))
  }
}

extension Probe {
  /// Which of this probe's minutiae shares the most edges with the anchor at a position, and how many.
  ///
  /// It counts for all 128 at once. Each of the four sets holds one binary digit of everyone's count.
  fileprivate func likest(to anchor: Int, in mosaic: Mosaic) -> (bit: Int, shared: Int) {
    var (ones, twos, fours, eights): (MinutiaSet, MinutiaSet, MinutiaSet, MinutiaSet) = (
      .zero, .zero, .zero, .zero
    )
    for edge in 0..<Mosaic.edgesPerAnchor {
      let hits: MinutiaSet = minutiaeByCell[Int(mosaic.cells[anchor * Mosaic.edgesPerAnchor + edge])]
      eights |= hits & ones & twos & fours
      fours ^= hits & ones & twos
      twos ^= hits & ones
      ones ^= hits
    }
    // From the highest digit down, those who have it leave the others behind.
    var (leaders, count): (MinutiaSet, Int) = (~.zero, 0)
    func narrow(by digit: MinutiaSet) {
      let ahead: MinutiaSet = leaders & digit
      let isSet: UInt64 = min(ahead.x | ahead.y, 1)
      leaders &= digit | MinutiaSet(repeating: isSet &- 1)
      count = 2 * count + Int(isSet)
    }
    narrow(by: eights)
    narrow(by: fours)
    narrow(by: twos)
    narrow(by: ones)
    return (leaders.x != 0 ? leaders.x.trailingZeroBitCount : 64 + leaders.y.trailingZeroBitCount, count)
  }
}
