import Glibc
import ThumblatchModel

/// A made-up finger: rings of ridges around a core, with ridge endings and forks at seeded places.
///
/// These fingers are easier to tell apart than real ones, so they say nothing about accuracy.
public struct SyntheticFinger: Sendable {
  static let width: Int = 256
  static let height: Int = 320
  /// With many more, different fingers begin to match each other.
  private static let minutiaCount: Int = 24
  private static let minutiaSpacing: Double = 24

  /// A point around which the ridges' phase winds once, which makes a ridge end or fork there.
  private struct Minutia {
    let x: Double
    let y: Double
    let winding: Double
  }

  private let seed: UInt64
  private let core: (x: Double, y: Double)
  private let squash: Double
  private let ridgePeriod: Double
  private let minutiae: [Minutia]

  /// The same name, in any letter case, always gives the same finger.
  public init(name: String) {
    let folded: String = name.lowercased().uppercased().lowercased()
    self.init(
      seed: folded.utf8.reduce(0) { seed, byte in
        var random = SplitMix64(seed: seed ^ UInt64(byte))
        return random.next()
      })
  }

  public init(seed: UInt64) {
    var random = SplitMix64(seed: seed)
    self.seed = seed
    core = (random.uniform(-70, 70), random.uniform(-90, 90))
    squash = random.uniform(0.7, 1)
    ridgePeriod = random.uniform(8.5, 10)
    minutiae = Self.scatterMinutiae(using: &random)
  }

  /// One touch. Each number turns, shifts and speckles the finger in its own way.
  public func impression(_ number: UInt64) -> FingerImage {
    var numbered = SplitMix64(seed: number)
    var random = SplitMix64(seed: seed ^ numbered.next())
    let angle: Double = random.uniform(-10, 10) * .pi / 180
    let (cosine, sine): (Double, Double) = (cos(angle), sin(angle))
    let shift: (x: Double, y: Double) = (random.uniform(-12, 12), random.uniform(-12, 12))

    var pixels: Bytes = FingerImage.blank.pixels
    for index in pixels.indices {
      let column = Double(index % Self.width - Self.width / 2)
      let row = Double(index / Self.width - Self.height / 2)
      let pressure: Double = min(12 * (1 - hypot(column / 122, row / 154)), 1)
      guard pressure > 0 else { continue }
      let height: Double = ridgeHeight(
        x: column * cosine - row * sine + shift.x, y: column * sine + row * cosine + shift.y)
      pixels[index] = UInt8(255 - pressure * (127 + 100 * height + random.uniform(-20, 20)))
    }
    return FingerImage(width: Self.width, height: Self.height, pixels: pixels)
  }

  /// From -1 in a valley to 1 on a ridge.
  private func ridgeHeight(x: Double, y: Double) -> Double {
    // Multiplying complex numbers adds their angles, so one atan2 serves all the minutiae.
    var real: Double = 1
    var imaginary: Double = 0
    minutiae.withUnsafeBufferPointer { minutiae in
      // A debug build runs this loop several times faster than it does `for`.
      let count: Int = minutiae.count
      var index: Int = 0
      while index < count {
        let minutia: Minutia = minutiae[index]
        let (across, down): (Double, Double) = (x - minutia.x, (y - minutia.y) * minutia.winding)
        (real, imaginary) = (real * across - imaginary * down, real * down + imaginary * across)
        index += 1
      }
    }
    let rings: Double = hypot(x - core.x, squash * (y - core.y)) / ridgePeriod
    return cos(2 * .pi * rings + atan2(imaginary, real))
  }

  private static func scatterMinutiae(using random: inout SplitMix64) -> [Minutia] {
    var kept: [Minutia] = []
    while kept.count < minutiaCount {
      let (x, y): (Double, Double) = (random.uniform(-105, 105), random.uniform(-135, 135))
      guard hypot(x / 105, y / 135) <= 1, kept.allSatisfy({ hypot($0.x - x, $0.y - y) >= minutiaSpacing })
      else { continue }
      kept.append(Minutia(x: x, y: y, winding: random.uniform(-1, 1) < 0 ? -1 : 1))
    }
    return kept
  }
}
