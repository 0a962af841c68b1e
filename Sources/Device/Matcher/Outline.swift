/// The convex hull of a touch's minutiae, which stands for the skin that the sensor saw.
struct Outline: Sendable {
  /// For each side, the direction that points inwards, and how far along it the side lies.
  private var sides: [(inwards: Vector, offset: Float)] = []

  /// Andrew's monotone chain: the lower half from left to right, and then the upper half back.
  init(around places: [Vector]) {
    let sorted: [Vector] = places.sorted { ($0.x, $0.y) < ($1.x, $1.y) }
    for half in [sorted, sorted.reversed()] {
      var corners: [Vector] = []
      for place in half {
        while corners.count >= 2, let last = corners.last,
          (last - corners[corners.count - 2]).cross(place - last) <= 0
        {
          corners.removeLast()
        }
        corners.append(place)
      }
      sides.reserveCapacity(sides.count + corners.count)
      for (start, end) in zip(corners, corners.dropFirst()) {
        let inwards: Vector = Vector(start.y - end.y, end.x - start.x).unit
        sides.append((inwards, inwards.dot(start)))
      }
    }
  }

  /// How far inside a place is. It is negative outside, and everywhere if the hull has no area.
  func depth(of place: Vector) -> Float {
    guard sides.count >= 3 else { return -.infinity }
    return sides.reduce(.infinity) { min($0, $1.inwards.dot(place) - $1.offset) }
  }
}
