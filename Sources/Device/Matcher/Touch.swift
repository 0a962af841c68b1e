import Glibc

/// A point where a ridge ends or forks, with the direction of that ridge.
public struct Minutia: Sendable, Equatable {
  /// Far beyond any sensor's size. Places are held to it, so that no sum in the matcher can overflow.
  private static let farthest: Int32 = 10_000

  let place: Vector
  let direction: Vector

  /// As libfprint stores it: pixels from the bottom left corner, and degrees anticlockwise from the x axis.
  public init(x: Int32, y: Int32, degrees: Int32) {
    let radians: Float = Float(degrees % 360) * .pi / 180
    place = Vector(SIMD2(x, y).clamped(lowerBound: .zero, upperBound: SIMD2(repeating: Self.farthest)))
    direction = Vector(cosf(radians), sinf(radians))
  }
}

/// The minutiae that libfprint found in one image of a finger.
public struct Touch: Sendable, Equatable {
  /// libfprint keeps no more than this.
  private static let mostMinutiae: Int = 200

  let minutiae: [Minutia]
  /// The middle of the image. A stored touch does not say where that was.
  let imageCentre: Vector?

  public init(_ minutiae: [Minutia], imageSize: (width: Int, height: Int)? = nil) {
    self.minutiae = Array(minutiae.prefix(Self.mostMinutiae))
    imageCentre = imageSize.map { Vector(Float($0.width), Float($0.height)) / 2 }
  }
}
