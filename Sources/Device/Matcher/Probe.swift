/// A touch that is ready to be compared with any number of fingers.
///
/// The index of a search is built on this side: a table from each edge cell to the touch's minutiae that have an edge
/// there. An enrolled finger then needs only the list of its own edges' cells, and no table holds several fingers.
public struct Probe: Sendable {
  /// A set of up to 128 minutiae as bits. It fits one vector register.
  typealias MinutiaSet = SIMD2<UInt64>

  private static let edgesPerMinutia: Int = 12

  let map: MinutiaMap
  /// For each bit of a `MinutiaSet`, the index of its minutia.
  let minutiaOfBit: [Int]
  /// By `Edge.Cell`.
  let minutiaeByCell: [MinutiaSet]

  public init(_ touch: Touch) { self.init(MinutiaMap(touch.minutiae)) }

  init(_ map: MinutiaMap) {
    self.map = map
    minutiaOfBit = map.mostPromising(128)
    var table: [MinutiaSet] = Array(repeating: .zero, count: Int(Edge.noCell) + 1)
    for (bit, index) in minutiaOfBit.enumerated() {
      let member: MinutiaSet = bit < 64 ? MinutiaSet(1 << bit, 0) : MinutiaSet(0, 1 << (bit - 64))
      for edge in map.edges(from: index, count: Self.edgesPerMinutia) {
        edge.forEachNearbyCell { table[Int($0)] |= member }
      }
    }
    minutiaeByCell = table
  }
}
