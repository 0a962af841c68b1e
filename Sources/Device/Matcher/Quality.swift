import Glibc
import ThumblatchModel

/// How well a touch or an enrolled finger can be expected to match, from 0 to 100. An ordinary finger on a large sensor
/// has about 75.
public struct Quality: Sendable, Equatable {
  public let percent: Int

  init(touch: MinutiaMap) { self.init(touch.bestCaseScore, halfAt: 80) }

  /// From the mean score of the finger's touches against each other.
  init(finger score: Float) { self.init(score, halfAt: 30) }

  private init(_ score: Float, halfAt middle: Float) {
    percent = Int(100 * max(score, 0) / (max(score, 0) + middle))
  }
}

extension MinutiaMap {
  /// The score that this touch would get against its own finger if all went well: every minutia paired, with one
  /// that has been seen three times, and as closely as the owner's usually are.
  var bestCaseScore: Float {
    let agreement: Float = minutiae.reduce(0) { sum, minutia in
      var partner: RatedMinutia = minutia
      partner.sightings = 3
      return sum + Comparison.Term(minutia, pairedWith: partner, fit: SIMD3(0.7, 0.3, 2.3)).amount
    }
    return Comparison.score(
      agreement: agreement, conflict: 0, circumstances: Comparison.circumstances(of: self, turnedBy: 0))
  }

  /// Whether the touch has a real chance of matching its own finger.
  var isUsable: Bool { bestCaseScore >= Threshold.usable }
}

extension Touch {
  /// What the person should do differently after a touch that is not usable.
  var advice: RetryReason {
    guard !minutiae.isEmpty else { return .pressMore }
    let middle: Vector = minutiae.reduce(.zero) { $0 + $1.place } / Float(minutiae.count)
    if let imageCentre, any((middle - imageCentre) * (middle - imageCentre) .> imageCentre * imageCentre / 6)
    {
      return .centerFinger
    }
    // Few minutiae over a wide patch mean that the ridges are too faint or too wet to follow.
    let reach: Float = minutiae.reduce(0) { max($0, ($1.place - middle).length) }
    return reach > 80 ? .wipeFinger : .pressMore
  }
}
