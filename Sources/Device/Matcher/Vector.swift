import Glibc

/// A place or a displacement in pixels, with y upwards. A vector of length 1 is a direction or a rotation.
typealias Vector = SIMD2<Float>

extension Vector {
  var squaredLength: Float { dot(self) }
  var length: Float { squaredLength.squareRoot() }
  var unit: Vector { squaredLength > 0 ? self / length : Vector(1, 0) }
  /// The angle from the x axis, from -π to π.
  var radians: Float { atan2f(y, x) }

  func dot(_ other: Vector) -> Float { x * other.x + y * other.y }
  func cross(_ other: Vector) -> Float { x * other.y - y * other.x }

  func rotated(by rotation: Vector) -> Vector {
    Vector(x * rotation.x - y * rotation.y, x * rotation.y + y * rotation.x)
  }

  /// This vector as someone sees it who looks along `direction`. Of two directions, it gives the rotation between them.
  func relative(to direction: Vector) -> Vector { Vector(dot(direction), direction.cross(self)) }
}

/// 0 up to `low`, 1 from `high` on, and a straight line between them.
func ramp(_ value: Float, from low: Float, to high: Float) -> Float {
  min(max((value - low) / (high - low), 0), 1)
}
