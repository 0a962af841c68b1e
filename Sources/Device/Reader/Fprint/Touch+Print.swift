import CFprint
import Matcher
import ThumblatchModel

extension Touch {
  /// The touches in an image reader's prints. Ours hold one each, and fprintd's hold all of an enrollment's. A print
  /// that is damaged, or that is a chip's, holds none.
  public static func all(in prints: [Secret]) -> [Touch] { prints.flatMap(minutiae).map { Touch($0) } }

  /// The print's payload has three arrays for each touch: the x, the y and the angle of its minutiae.
  static func minutiae(in print: Secret) -> [[Minutia]] {
    Print.withPayload(of: print.bytes) { payload -> [[Minutia]] in
      guard text(g_variant_get_type_string(payload)) == Print.minutiaeType else { return [] }
      let touches: [[[Int32]]] = children(of: payload) { list in
        children(of: list) { touch in children(of: touch, numbers) }
      }[0]
      return touches.map { zip(zip($0[0], $0[1]), $0[2]).map { Minutia(x: $0.0, y: $0.1, degrees: $1) } }
    } ?? []
  }

  private static func children<Value>(of parent: OpaquePointer, _ read: (OpaquePointer) -> Value) -> [Value] {
    (0..<g_variant_n_children(parent)).map { index in
      let child: OpaquePointer = g_variant_get_child_value(parent, index)
      defer { g_variant_unref(child) }
      return read(child)
    }
  }

  private static func numbers(in array: OpaquePointer) -> [Int32] {
    var count: gsize = 0
    let start: UnsafeRawPointer? = g_variant_get_fixed_array(array, &count, gsize(MemoryLayout<Int32>.size))
    return UnsafeBufferPointer(start: start?.assumingMemoryBound(to: Int32.self), count: Int(count))
      .map(Int32.init(littleEndian:))
  }
}
