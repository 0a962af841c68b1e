import Glibc
import ThumblatchModel

/// libfprint's own model of heat, stepped as `fpi_device_update_temp` steps it.
struct LibfprintHeat {
  static let cutOff = 0.731_058_578_630_004_9

  private(set) var ratio = 1 - cutOff
  private(set) var isActive = false
  private var updated: Duration?

  /// The seconds that the reader could stay armed.
  var room: Double { 180 * log((1 - ratio) / (1 - Self.cutOff)) }

  mutating func update(isActive next: Bool? = nil, at now: Instant) {
    let monotonic = now.sinceBoot - now.asleep
    let passed = (monotonic - (updated ?? monotonic)) / .seconds(1)
    let alpha = exp(-passed / (isActive ? 180 : 540))
    ratio = alpha * ratio + (isActive ? 1 - alpha : 0)
    (isActive, updated) = (next ?? isActive, monotonic)
  }
}
