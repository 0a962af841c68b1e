import EventLoop
import ThumblatchModel

/// The prints that one touch is compared with.
///
/// libfprint stops at the first print that matches, and most touches match an early one of their finger's.
/// So everyone's first print comes first, then everyone's second, and so on.
@ReaderActor
struct Gallery {
  private(set) var prints: [Print] = []
  /// For each print, the index of its finger.
  private(set) var owners: [Int] = []

  /// Leaves out prints that are damaged or were made on another reader.
  init(_ fingers: [[Secret]], for device: Device) {
    let loaded: [[Print]] =
      device.canIdentify
      ? fingers.map { $0.compactMap(device.load) }
      : fingers.prefix(1).map { Array($0.compactMap(device.load).prefix(1)) }
    for round in 0..<(loaded.map(\.count).max() ?? 0) {
      for (owner, finger) in loaded.enumerated() where round < finger.count {
        prints.append(finger[round])
        owners.append(owner)
      }
    }
  }
}
