import Glibc

/// A minutia, with what is known of how far it can be trusted.
///
/// libfprint reports many that are not on the finger: wherever ridges run out at the rim of the touch, and in smudges.
/// Such false minutiae pair up between strangers, so each minutia carries the signs of being one.
struct RatedMinutia: Sendable {
  /// Four signs of a false minutia, each 0 where there is none:
  ///
  /// 0. it is near the outline;
  /// 1. others around it point the same way, as they do along a rim;
  /// 2. there are many others around it;
  /// 3. there are others within two ridges of it, as there are at both ends of a broken ridge.
  var doubts: SIMD4<Float> = .zero
  var place: Vector
  var direction: Vector
  /// How many touches have shown it.
  var sightings: Float = 1
  /// How far inside a touch's outline it has been seen, at most.
  var depth: Float = 0
  /// The chance that the next touch of this part of the finger shows it too.
  var reliability: Float = 0
  var logReliability: Float = 0

  /// How good a starting point it is for aligning two prints.
  var promise: Float { reliability * (0.3 + ramp(depth, from: 0, to: 25)) / (1 + doubts[1]) }
}

/// The rated minutiae of one touch, or of several touches of one finger that have been laid over each other.
struct MinutiaMap: Sendable {
  /// From left to right.
  private(set) var minutiae: [RatedMinutia]
  /// One for each touch.
  let outlines: [Outline]

  init(_ touch: [Minutia]) {
    let outline = Outline(around: touch.map(\.place))
    self.init(
      touch.map {
        RatedMinutia(place: $0.place, direction: $0.direction, depth: outline.depth(of: $0.place))
      },
      outlines: [outline])
  }

  private init(_ unrated: [RatedMinutia], outlines: [Outline]) {
    (minutiae, self.outlines) = (unrated.sorted { $0.place.x < $1.place.x }, outlines)
    for index in minutiae.indices {
      // The share of its chances in which it was seen, drawn towards a low guess while the chances are few.
      let sightings: Float = minutiae[index].sightings
      let reliability: Float = (sightings + 0.3) / (max(coverage(of: minutiae[index].place), sightings) + 1.5)
      (minutiae[index].reliability, minutiae[index].logReliability) = (reliability, logf(reliability))
    }
    for index in minutiae.indices { minutiae[index].doubts = doubts(about: index) }
  }

  /// How many of the touches saw this place. One counts in part near its outline.
  func coverage(of place: Vector) -> Float {
    outlines.reduce(0) { $0 + ramp($1.depth(of: place), from: -8, to: 12) }
  }

  /// A run of minutiae that holds all those within `radius` of a place, and some more.
  func indices(near place: Vector, within radius: Float) -> Range<Int> {
    let start: Int = firstIndex(rightOf: place.x - radius)
    return start..<max(start, firstIndex(rightOf: place.x + radius))
  }

  /// The indices of the best starting points for an alignment, with the best first.
  func mostPromising(_ count: Int) -> [Int] {
    let promises: [Float] = minutiae.map(\.promise)
    return Array(minutiae.indices.sorted { promises[$0] > promises[$1] }.prefix(count))
  }

  /// This map with an aligned touch laid over it. A pair becomes one minutia, at the mean of its sightings.
  func merging(_ touch: MinutiaMap, _ alignment: Alignment) -> MinutiaMap {
    var merged: [RatedMinutia] = minutiae
    var partners: [Int?] = touch.minutiae.map { _ in nil }
    for pair in alignment.pairs { partners[pair.probe] = pair.template }
    for (index, var new) in touch.minutiae.enumerated() {
      (new.place, new.direction) = (alignment.places[index], new.direction.rotated(by: alignment.rotation))
      guard let partner = partners[index] else {
        merged.append(new)
        continue
      }
      let old: RatedMinutia = merged[partner]
      merged[partner] = RatedMinutia(
        place: (old.place * old.sightings + new.place) / (old.sightings + 1),
        direction: (old.direction * old.sightings + new.direction).unit, sightings: old.sightings + 1,
        depth: max(old.depth, new.depth))
    }
    return MinutiaMap(merged, outlines: outlines + [Outline(around: alignment.places)])
  }

  private func firstIndex(rightOf x: Float) -> Int {
    var (low, high): (Int, Int) = (0, minutiae.count)
    while low < high {
      let middle: Int = (low + high) / 2
      if minutiae[middle].place.x < x { low = middle + 1 } else { high = middle }
    }
    return low
  }

  private func doubts(about index: Int) -> SIMD4<Float> {
    let (around, close): (Float, Float) = (56, 20)
    let own: RatedMinutia = minutiae[index]
    var (alike, all, adjacent): (Float, Float, Float) = (0, 0, 0)
    for other in indices(near: own.place, within: around) where other != index {
      let squared: Float = (minutiae[other].place - own.place).squaredLength
      let nearness: Float = 1 - squared / (around * around)
      guard nearness > 0 else { continue }
      let weight: Float = 2 * minutiae[other].reliability
      all += weight * nearness
      adjacent += weight * max(0, 1 - squared / (close * close))
      if own.direction.dot(minutiae[other].direction) > 0.85 { alike += weight * nearness * nearness }
    }
    return SIMD4(1 - ramp(own.depth, from: 0, to: 60), logf(1 + alike), logf(1 + all), logf(1 + adjacent))
  }
}
