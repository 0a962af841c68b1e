/// What each feature of a comparison is worth. `scripts/bench-accuracy fit` prints these numbers.
///
/// They are fitted to public fingerprints by logistic regression. Fit them again after any change to how minutiae are
/// rated or paired, and then check `Threshold` against the strangers' scores.
enum Weights {
  static let pair: SIMD16<Float> = [
    // 1, how many of the two are on a rim, log sightings, misplacement, misdirection, log spread
    7.617, -0.225, 0.451, -0.601, -1.468, -1.74, 0, 0,
    // The doubts about the probe's minutia, and about the mosaic's
    -0.385, -0.403, -0.494, -0.499, -0.644, -0.457, -0.18, -0.309,
  ]
  static let onlyInMosaic: SIMD16<Float> = [
    // 1, gap, log reliability, depth in the probe, and the doubts
    0.968, 0.73, 3.625, 0.666, -0.973, 0.539, -0.306, -1.69, 0, 0, 0, 0, 0, 0, 0, 0,
  ]
  static let onlyInProbe: SIMD16<Float> = [
    // 1, gap, log coverage, nothing, and the doubts
    -0.325, 0.733, 0.815, 0, -1.075, 0, -0.55, -2.349, 0, 0, 0, 0, 0, 0, 0, 0,
  ]
  /// 1, rotation in radians, log of the mosaic's size, log of its number of touches
  static let circumstances: SIMD4<Float> = [-6.503, -6.113, -0.887, -0.911]
  static let gain: Float = 3.022
}
