import Foundation
import Matcher
import TestSupport

/// A made-up finger, as minutiae on ridges that circle a core. No public fingerprint is needed to touch with it.
struct Skin {
  private let points: [(x: Double, y: Double, radians: Double)]

  init(_ seed: UInt64, minutiae: Int = 50) {
    var random = SeededGenerator(seed: seed)
    let core = (
      x: Double.random(in: -60...60, using: &random), y: Double.random(in: -60...60, using: &random)
    )
    points = (0..<minutiae).map { _ in
      let (x, y) = (
        Double.random(in: -140...140, using: &random), Double.random(in: -170...170, using: &random)
      )
      return (x, y, atan2(y - core.y, x - core.x) + (Bool.random(using: &random) ? .pi : -.pi) / 2)
    }
  }

  /// Shifted, turned a little and stretched, with a tenth of the minutiae lost. `window` is the side of a square sensor.
  func minutiae(
    _ number: UInt64, degrees: Double = 0, scale: Double = 1, window: Double = 1000
  ) -> [Minutia] {
    var random = SeededGenerator(seed: number &* 7919 &+ points[0].x.bitPattern)
    func within(_ limit: Double) -> Double { .random(in: -limit...limit, using: &random) }
    let (turn, across, up, stretch) = (
      (degrees + within(10)) * .pi / 180, within(25), within(25), 1 + within(0.03)
    )
    return points.compactMap { point in
      let x = (point.x * cos(turn) - point.y * sin(turn)) * stretch + across + within(2)
      let y = point.x * sin(turn) + point.y * cos(turn) + up + within(2)
      guard within(1) < 0.8, max(abs(x), abs(y)) < window / 2 else { return nil }
      let angle = ((point.radians + turn + within(0.1)) * 16 / .pi).rounded() * 11.25
      return Minutia(x: Int32((x + 250) * scale), y: Int32((y + 250) * scale), degrees: Int32(angle))
    }
  }

  func touch(_ number: UInt64) -> Touch { Touch(minutiae(number)) }
  var enrolling: [Touch] { (1...5).map(touch) }
  var mosaic: Mosaic { Assembly(enrolling).mosaic! }
}
