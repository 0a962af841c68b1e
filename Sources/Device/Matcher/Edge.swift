/// The way from a minutia to one of its neighbours. It stays the same when the finger is turned or shifted.
///
/// These are the local structures of Jiang and Yau, "Fingerprint minutiae matching based on the local and global
/// structures" (2000). Edges are looked up by their cell in a grid over the three measures.
struct Edge {
  typealias Cell = UInt16

  private static let lengthSteps: Int = 16
  private static let bearingSteps: Int = 32
  private static let turnSteps: Int = 16
  /// A cell after all the others, which no edge is in.
  static let noCell: Cell = Cell(lengthSteps * bearingSteps * turnSteps)

  /// In pixels.
  let length: Float
  /// Where the neighbour lies, and where it points, as seen along the minutia. They are in whole turns, and a turn is
  /// added so that neither is ever negative.
  let bearing: Float
  let turn: Float

  var cell: Cell { Self.cell(Self.lengthStep(length), Self.bearingStep(bearing), Self.turnStep(turn)) }

  /// Visits each cell that this edge could be in at another touch.
  func forEachNearbyCell(_ visit: (Cell) -> Void) {
    let lengthSlack: Float = 2 + 0.04 * length
    let (bearingSlack, turnSlack): (Float, Float) = (11 / 360 + 0.3 / length, 16 / 360)
    for length in Self.lengthStep(length - lengthSlack)...Self.lengthStep(length + lengthSlack) {
      for bearing in Self.bearingStep(bearing - bearingSlack)...Self.bearingStep(bearing + bearingSlack) {
        for turn in Self.turnStep(turn - turnSlack)...Self.turnStep(turn + turnSlack) {
          visit(Self.cell(length, bearing, turn))
        }
      }
    }
  }

  /// The steps widen with the length, because skin stretches.
  private static func lengthStep(_ length: Float) -> Int {
    min(max(Int((length.squareRoot() - 3.2) * 1.9), 0), lengthSteps - 1)
  }

  private static func bearingStep(_ bearing: Float) -> Int { Int(bearing * Float(bearingSteps)) }

  /// libfprint rounds directions to 32nds of a turn. The quarter step keeps those off the borders between cells.
  private static func turnStep(_ turn: Float) -> Int { Int(turn * Float(turnSteps) + 0.25) }

  private static func cell(_ length: Int, _ bearing: Int, _ turn: Int) -> Cell {
    Cell((length * bearingSteps + bearing % bearingSteps) * turnSteps + turn % turnSteps)
  }
}

extension MinutiaMap {
  /// The bearing of a nearer neighbour is mostly noise.
  private static let shortestEdge: Float = 12

  /// The edges from a minutia to its nearest neighbours, at most `count`. A reliable neighbour counts as nearer.
  func edges(from index: Int, count: Int) -> [Edge] {
    let own: RatedMinutia = minutiae[index]
    var nearest: [(cost: Float, index: Int)] = Array(repeating: (.infinity, index), count: count)
    // Outwards from the minutia to both sides, so that most of the far ones fail the first test.
    for step in 1..<2 * minutiae.count {
      let other: Int = index + (step.isMultiple(of: 2) ? step / 2 : -(step + 1) / 2)
      guard minutiae.indices.contains(other) else { continue }
      let squared: Float = (minutiae[other].place - own.place).squaredLength
      let cost: Float = squared / (minutiae[other].reliability * minutiae[other].reliability)
      guard cost < nearest[count - 1].cost, squared >= Self.shortestEdge * Self.shortestEdge else { continue }
      var slot: Int = count - 1
      while slot > 0, nearest[slot - 1].cost > cost {
        nearest[slot] = nearest[slot - 1]
        slot -= 1
      }
      nearest[slot] = (cost, other)
    }
    return nearest.prefix { $0.index != index }.map { _, other in
      let way: Vector = (minutiae[other].place - own.place).relative(to: own.direction)
      let turn: Vector = minutiae[other].direction.relative(to: own.direction)
      return Edge(
        length: way.length, bearing: 1 + way.radians / (2 * .pi), turn: 1 + turn.radians / (2 * .pi))
    }
  }
}
