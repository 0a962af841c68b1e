import Glibc

/// A probe that has been aligned with a mosaic, and the score that follows from that.
///
/// Each pair speaks for the two being one finger. Each minutia without a partner speaks against it, if the other print
/// covers its place. How much each one counts is a weighted sum of its features, kept above zero. So no pair ever lowers
/// a score and no stray minutia raises one, whatever a sensor's prints look like.
package struct Comparison {
  /// A minutia's part in the score.
  package struct Term {
    package enum Kind: Int {
      case pair, onlyInMosaic, onlyInProbe
    }

    package let kind: Kind
    /// Below 1 where the other print barely covers the place.
    package let share: Float
    /// `Weights` names them.
    package let features: SIMD16<Float>

    var amount: Float {
      let weights: SIMD16<Float> =
        switch kind {
        case .pair: Weights.pair
        case .onlyInMosaic: Weights.onlyInMosaic
        case .onlyInProbe: Weights.onlyInProbe
        }
      return share * logf(1 + expf((weights * features).sum()))
    }
  }

  /// The score of two prints that cannot be aligned at all.
  package static let lowestScore: Float = -20

  let alignment: Alignment
  private let probe: MinutiaMap
  private let mosaic: MinutiaMap

  package init?(_ probe: Probe, _ mosaic: Mosaic) {
    guard let best = Alignment.best(probe.map, on: mosaic.map, from: Seed.find(probe, in: mosaic)) else {
      return nil
    }
    (alignment, self.probe, self.mosaic) = (best, probe.map, mosaic.map)
  }

  package var score: Float {
    var (agreement, conflict): (Float, Float) = (0, 0)
    for term in terms {
      if term.kind == .pair { agreement += term.amount } else { conflict += term.amount }
    }
    return Self.score(agreement: agreement, conflict: conflict, circumstances: circumstances)
  }

  /// The agreement counts in full only if little conflicts with it.
  static func score(agreement: Float, conflict: Float, circumstances: SIMD4<Float>) -> Float {
    let purity: Float = (agreement + 1) / (agreement + conflict + 1)
    return Weights.gain * agreement * powf(purity, 1.5) + (Weights.circumstances * circumstances).sum()
  }

  /// What makes a chance agreement likelier or less likely, whichever minutiae it is of.
  package var circumstances: SIMD4<Float> {
    Self.circumstances(of: mosaic, turnedBy: alignment.rotation.radians)
  }

  static func circumstances(of mosaic: MinutiaMap, turnedBy radians: Float) -> SIMD4<Float> {
    let size: Float = mosaic.minutiae.reduce(0) { $0 + $1.reliability }
    return SIMD4(1, min(abs(radians), 0.6), logf(max(size, 10)), logf(Float(mosaic.outlines.count)))
  }

  package var terms: [Term] {
    var terms: [Term] = []
    var probeIsPaired: [Bool] = Array(repeating: false, count: probe.minutiae.count)
    var mosaicIsPaired: [Bool] = Array(repeating: false, count: mosaic.minutiae.count)
    for pair in alignment.pairs {
      (probeIsPaired[pair.probe], mosaicIsPaired[pair.template]) = (true, true)
      terms.append(
        Term(
          probe.minutiae[pair.probe], pairedWith: mosaic.minutiae[pair.template],
          fit: SIMD3(pair.misplacement, pair.misdirection, pair.logSpread)))
    }
    let directions: [Vector] = probe.minutiae.map { $0.direction.rotated(by: alignment.rotation) }
    let outline = Outline(around: alignment.places)
    for (index, own) in mosaic.minutiae.enumerated() where !mosaicIsPaired[index] {
      let depth: Float = outline.depth(of: own.place)
      guard depth > 0 else { continue }
      let gap: Float = Self.gap(from: own.place, own.direction, to: zip(alignment.places, directions))
      let rest = SIMD4(1, gap, own.logReliability, ramp(depth, from: 0, to: 40))
      terms.append(Term(.onlyInMosaic, own, share: ramp(depth, from: 0, to: 10), rest))
    }
    for (index, own) in probe.minutiae.enumerated() where !probeIsPaired[index] {
      let place: Vector = alignment.places[index]
      let coverage: Float = mosaic.coverage(of: place)
      guard coverage > 0 else { continue }
      let others: ArraySlice<RatedMinutia> = mosaic.minutiae[
        mosaic.indices(near: place, within: Self.widestGap)]
      let gap: Float = Self.gap(
        from: place, directions[index], to: others.lazy.map { ($0.place, $0.direction) })
      terms.append(Term(.onlyInProbe, own, share: min(coverage, 1), SIMD4(1, gap, logf(1 + coverage), 0)))
    }
    return terms
  }

  private static let widestGap: Float = 25

  /// From 0 if the other print has a minutia here that runs along the same ridges, to 1 if it has none nearby.
  private static func gap(from place: Vector, _ direction: Vector, to others: some Sequence<(Vector, Vector)>)
    -> Float
  {
    let squared: Float = others.reduce(.infinity) { least, other in
      min(least, abs(direction.cross(other.1)) < 0.5 ? (other.0 - place).squaredLength : .infinity)
    }
    return ramp(squared.squareRoot(), from: 5, to: widestGap)
  }
}

extension Comparison.Term {
  /// `fit` is the pair's misplacement, misdirection and log spread.
  init(_ ours: RatedMinutia, pairedWith theirs: RatedMinutia, fit: SIMD3<Float>) {
    let onRim: Float = 2 - ramp(ours.depth, from: 0, to: 8) - ramp(theirs.depth, from: 0, to: 8)
    let rest = SIMD8(1, onRim, logf(theirs.sightings), fit.x, fit.y, fit.z, 0, 0)
    self.init(
      kind: .pair, share: 1,
      features: SIMD16(lowHalf: rest, highHalf: SIMD8(lowHalf: ours.doubts, highHalf: theirs.doubts)))
  }

  fileprivate init(_ kind: Kind, _ unpaired: RatedMinutia, share: Float, _ rest: SIMD4<Float>) {
    let features = SIMD8(lowHalf: rest, highHalf: unpaired.doubts)
    self.init(kind: kind, share: share, features: SIMD16(lowHalf: features, highHalf: .zero))
  }
}
