/// Leaves out the minutiae that belong to the sensor: its frame, a scratch, dirt.
///
/// They are in everyone's touches, so they would pair up between strangers. They show themselves by staying where they are
/// while the finger moves from one touch to the next.
func removingSensorMarks(from touches: [Touch]) -> [[Minutia]] {
  touches.map { touch in
    // A touch that lay where this one did says nothing about what stays.
    let moved: [Touch] = touches.filter { other in
      let staying: Int = touch.minutiae.count { other.repeats($0, withinPixels: 6, cosine: 0.9) }
      return Float(staying) < 0.8 * Float(touch.minutiae.count)
    }
    return touch.minutiae.filter { minutia in
      moved.count { $0.repeats(minutia, withinPixels: 2.5, cosine: 0.97) } < 2
    }
  }
}

extension Touch {
  fileprivate func repeats(_ minutia: Minutia, withinPixels radius: Float, cosine: Float) -> Bool {
    minutiae.contains {
      ($0.place - minutia.place).squaredLength <= radius * radius
        && $0.direction.dot(minutia.direction) > cosine
    }
  }
}
