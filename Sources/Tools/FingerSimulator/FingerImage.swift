import ThumblatchModel

/// A grey image, one byte a pixel, row by row from the top. Ridges are dark.
public struct FingerImage: Sendable, Equatable {
  public let width: Int
  public let height: Int
  public let pixels: Bytes

  public init(width: Int, height: Int, pixels: Bytes) {
    self.width = width
    self.height = height
    self.pixels = pixels
  }

  /// An image with no ridges, which a reader reports as a bad scan.
  public static let blank: FingerImage = FingerImage(
    width: SyntheticFinger.width, height: SyntheticFinger.height,
    pixels: Bytes(repeating: 255, count: SyntheticFinger.width * SyntheticFinger.height))
}
