/// Where each of the probe's minutiae should lie on the mosaic, given the pairs that have been found so far.
///
/// Skin stretches, so a rotation and a shift are only the first guess. What is left over is taken to be a smooth random
/// field, a Gaussian process. Each pair corrects the guess for all the other minutiae, the near ones most, and makes it
/// surer. The update is one step of a Cholesky factorisation, on eight minutiae at a time.
struct Warp {
  private typealias Eight = SIMD8<Float>

  // The standard deviations of what moves a minutia. They are in pixels, and the strain is for each pixel of distance.
  private static let shift: Float = 3
  private static let strain: Float = 0.04
  private static let bulge: Float = 3
  private static let bulgeWidth: Float = 90
  /// libfprint's own scatter in placing a minutia.
  private static let scatter: Float = 2.4

  private let origin: Vector
  /// The first guess, measured from `origin`.
  private var rigid: (x: [Eight], y: [Eight])
  private var mean: (x: [Eight], y: [Eight])
  private var variance: [Eight]
  /// The factor's columns, one after the other. Each pair adds one.
  private var columns: [Eight] = []

  /// The first guess turns the probe about `from`, and moves that place to `to`.
  init(_ probe: MinutiaMap, from: Vector, to: Vector, rotation: Vector) {
    let zeros: [Eight] = Array(repeating: .zero, count: (probe.minutiae.count + 7) / 8)
    (origin, rigid) = (to, (zeros, zeros))
    for index in probe.minutiae.indices {
      let place: Vector = (probe.minutiae[index].place - from).rotated(by: rotation)
      (rigid.x[index / 8][index % 8], rigid.y[index / 8][index % 8]) = (place.x, place.y)
    }
    mean = rigid
    variance = zip(rigid.x, rigid.y).map { x, y in
      Self.covariance(product: x * x + y * y, squaredDistance: .zero)
    }
    columns.reserveCapacity(24 * zeros.count)
  }

  func place(of index: Int) -> Vector {
    origin + Vector(mean.x[index / 8][index % 8], mean.y[index / 8][index % 8])
  }

  /// How far from that place its partner may be found: the variance along each axis.
  func spread(of index: Int) -> Float { max(variance[index / 8][index % 8], 0) + Self.scatter * Self.scatter }

  /// Takes in that this minutia's partner is at `found`.
  mutating func pin(_ index: Int, to found: Vector) {
    let (block, lane, blocks): (Int, Int, Int) = (index / 8, index % 8, variance.count)
    let scale: Float = 1 / spread(of: index).squareRoot()
    let surprise: Vector = (found - place(of: index)) * scale
    let own = Vector(rigid.x[block][lane], rigid.y[block][lane])
    let earlier: Int = columns.count / blocks
    for other in 0..<blocks {
      let (x, y): (Eight, Eight) = (rigid.x[other], rigid.y[other])
      let (across, up): (Eight, Eight) = (x - own.x, y - own.y)
      var entry: Eight = Self.covariance(
        product: x * own.x + y * own.y, squaredDistance: across * across + up * up)
      for column in 0..<earlier {
        entry -= columns[column * blocks + other] * columns[column * blocks + block][lane]
      }
      entry *= scale
      columns.append(entry)
      mean.x[other] += entry * surprise.x
      mean.y[other] += entry * surprise.y
      variance[other] -= entry * entry
    }
  }

  /// How alike two places move, from the dot product of the places and the distance between them.
  private static func covariance(product: Eight, squaredDistance: Eight) -> Eight {
    let local: Eight = (bulge * bulge) / (1 + squaredDistance / (bulgeWidth * bulgeWidth))
    return shift * shift + (strain * strain) * product + local
  }
}
