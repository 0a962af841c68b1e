/// An enrolled finger as the matcher holds it: its touches laid over each other in one map.
///
/// A mosaic covers more skin than any of its touches, and it shows which minutiae come back at every touch.
public final class Mosaic: Sendable {
  static let edgesPerAnchor: Int = 10
  private static let mostAnchors: Int = 64

  let map: MinutiaMap
  /// The indices of the minutiae that an alignment may start from.
  let anchors: [UInt16]
  /// The cells of each anchor's edges, `edgesPerAnchor` at a time.
  let cells: [Edge.Cell]

  init(_ map: MinutiaMap) {
    self.map = map
    anchors = map.mostPromising(Self.mostAnchors).map(UInt16.init)
    var cells: [Edge.Cell] = Array(repeating: Edge.noCell, count: anchors.count * Self.edgesPerAnchor)
    for (position, anchor) in anchors.enumerated() {
      for (offset, edge) in map.edges(from: Int(anchor), count: Self.edgesPerAnchor).enumerated() {
        cells[position * Self.edgesPerAnchor + offset] = edge.cell
      }
    }
    self.cells = cells
  }

  /// How strongly the probe is shown to be of this finger. `Threshold` says what is enough.
  public func score(_ probe: Probe) -> Float { Comparison(probe, self)?.score ?? Comparison.lowestScore }
}
