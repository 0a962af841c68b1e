import Matcher
import ThumblatchModel

extension Touch {
  /// The touches in an image reader's prints. Ours hold one each, and fprintd's hold all of an enrollment's. A print
  /// that is damaged, or that is a chip's, holds none.
  public static func all(in prints: [Secret]) -> [Touch] {
    prints.flatMap { Print($0)?.touches ?? [] }.map { Touch($0.minutiae) }
  }
}
