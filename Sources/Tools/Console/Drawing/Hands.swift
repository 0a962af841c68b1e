import ThumblatchModel

/// Two hands as their owner sees them, palms down, with a digit on each finger.
enum Hands {
  /// From left to right.
  static let fingers: [Finger] = [
    .leftLittle, .leftRing, .leftMiddle, .leftIndex, .leftThumb,
    .rightThumb, .rightIndex, .rightMiddle, .rightRing, .rightLittle,
  ]
  static let digits: [Character] = Array("1234567890")

  /// The letters from a to j stand for the inside of each finger.
  private static let outline: String = #"""
                .---.                               .---.
            .---| 3 |---.                       .---| 8 |---.
            | 2 |ccc| 4 |                       | 7 |hhh| 9 |
        .---|bbb|ccc|ddd|                       |ggg|hhh|iii|---.
        | 1 |bbb|ccc|ddd|  .---.         .---.  |ggg|hhh|iii| 0 |
        |aaa|bbb|ccc|ddd| / 5 /           \ 6 \ |ggg|hhh|iii|jjj|
        |aaa'   '   '   |/eee/             \fff\|   '   '   'jjj|
        |                eee/               \fff                |
         \      LEFT       /                 \      RIGHT      /
          '---------------'                   '---------------'
    """#

  static func picture(chosen: Finger, enrolled: [Finger]) -> [String] {
    let fills: [Character: Character] = Dictionary(
      uniqueKeysWithValues: zip("abcdefghij", fingers).map { letter, finger in
        (letter, finger == chosen ? "#" : enrolled.contains(finger) ? "+" : " ")
      })
    return outline.split(separator: "\n").map { String($0.map { fills[$0] ?? $0 }) }
  }
}

extension Finger {
  /// Such as "right index finger".
  var spoken: String {
    String(rawValue.map { $0 == "-" ? " " : $0 })
      + (self == .leftThumb || self == .rightThumb ? "" : " finger")
  }
}
