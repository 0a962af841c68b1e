import Glibc

/// One way of laying a probe on a mosaic, with the minutiae that it pairs.
struct Alignment {
  struct Pair {
    /// The index of the minutia in each map.
    let probe: Int
    let template: Int
    /// How far the two are from agreeing in place and in direction, each as half the square of standard deviations.
    let misplacement: Float
    let misdirection: Float
    /// The logarithm of the variance that the place was predicted with.
    let logSpread: Float
    /// The logarithm of how much likelier it is that the two are one minutia than that they met by chance.
    let odds: Float
  }

  private static let seedsTried: Int = 4
  /// The `odds` of a perfect pair whose place was predicted to within a pixel.
  private static let bestOdds: Float = 7.3
  /// The variance of the angle between the two of a pair, whose standard deviation is 14 degrees.
  private static let directionVariance: Float = 0.06

  let rotation: Vector
  private(set) var pairs: [Pair] = []
  /// Where each of the probe's minutiae lies on the mosaic.
  private(set) var places: [Vector] = []
  /// Serves only to choose among the alignments of one probe and one mosaic.
  private var merit: Float = 0

  /// Grows an alignment from each of the best seeds, and then the best of those again from its own middle.
  static func best(_ probe: MinutiaMap, on mosaic: MinutiaMap, from seeds: [Seed]) -> Alignment? {
    var grown: [Alignment] = []
    for seed in seeds.sorted(by: { $0.support > $1.support }) where grown.count < seedsTried {
      let isKnown: Bool = grown.contains {
        $0.pairs.contains { $0.probe == seed.probe && $0.template == seed.template }
      }
      if !isKnown {
        grown.append(Alignment(probe, on: mosaic, from: seed.from, to: seed.to, rotation: seed.rotation))
      }
    }
    guard let first = grown.max(by: { $0.merit < $1.merit }), let second = first.regrown(probe, on: mosaic)
    else {
      return nil
    }
    return second.merit > first.merit ? second : first
  }

  /// Goes through the probe's minutiae outwards from `from`. Each takes the likeliest free partner, if there is one
  /// that beats chance, and so improves the prediction for those farther out.
  private init(_ probe: MinutiaMap, on mosaic: MinutiaMap, from: Vector, to: Vector, rotation: Vector) {
    self.rotation = rotation
    var warp = Warp(probe, from: from, to: to, rotation: rotation)
    var isTaken: [Bool] = Array(repeating: false, count: mosaic.minutiae.count)
    let distances: [Float] = probe.minutiae.map { ($0.place - from).squaredLength }
    for index in distances.indices.sorted(by: { distances[$0] < distances[$1] }) {
      let (place, spread): (Vector, Float) = (warp.place(of: index), warp.spread(of: index))
      let direction: Vector = probe.minutiae[index].direction.rotated(by: rotation)
      let logSpread: Float = logf(spread)
      let reach: Float = (2 * spread * max(Self.bestOdds - logSpread, 0)).squareRoot()
      var best: Pair?
      for other in mosaic.indices(near: place, within: reach) {
        let partner: RatedMinutia = mosaic.minutiae[other]
        let misplacement: Float = (partner.place - place).squaredLength / (2 * spread)
        let misdirection: Float = (1 - partner.direction.dot(direction)) / Self.directionVariance
        let odds: Float = Self.bestOdds + partner.logReliability - logSpread - misplacement - misdirection
        guard odds > best?.odds ?? 0, !isTaken[other] else { continue }
        best = Pair(
          probe: index, template: other, misplacement: misplacement, misdirection: misdirection,
          logSpread: logSpread, odds: odds)
      }
      guard let pair = best else { continue }
      pairs.append(pair)
      isTaken[pair.template] = true
      warp.pin(index, to: mosaic.minutiae[pair.template].place)
      let depth: Float = min(probe.minutiae[index].depth, mosaic.minutiae[pair.template].depth)
      merit += pair.odds * (0.3 + 0.7 * ramp(depth, from: 0, to: 20))
    }
    places = probe.minutiae.indices.map(warp.place)
  }

  /// Starts again from the most central good pair, with the rotation that fits all the pairs best. Nil without pairs.
  private func regrown(_ probe: MinutiaMap, on mosaic: MinutiaMap) -> Alignment? {
    let total: Float = pairs.reduce(0) { $0 + $1.odds }
    let ourCentre: Vector = pairs.reduce(.zero) { $0 + probe.minutiae[$1.probe].place * ($1.odds / total) }
    let theirCentre: Vector = pairs.reduce(.zero) {
      $0 + mosaic.minutiae[$1.template].place * ($1.odds / total)
    }
    let rotation: Vector = pairs.reduce(.zero) { sum, pair in
      let (ours, theirs) = (probe.minutiae[pair.probe], mosaic.minutiae[pair.template])
      let byPlace: Vector = (theirs.place - theirCentre).relative(to: ours.place - ourCentre)
      return sum + (byPlace + theirs.direction.relative(to: ours.direction) * 300) * pair.odds
    }
    func remoteness(_ pair: Pair) -> Float {
      (probe.minutiae[pair.probe].place - ourCentre).squaredLength / pair.odds
    }
    return pairs.min { remoteness($0) < remoteness($1) }.map { central in
      Alignment(
        probe, on: mosaic, from: probe.minutiae[central.probe].place, to: places[central.probe],
        rotation: rotation.unit)
    }
  }
}
