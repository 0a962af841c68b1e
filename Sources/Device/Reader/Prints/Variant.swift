import CGLib
import ThumblatchModel

/// A `GVariant`, the format of libfprint's prints. The caller checks `type` before it reads a value.
final class Variant {
  private let pointer: OpaquePointer

  private init(_ pointer: OpaquePointer) { self.pointer = g_variant_take_ref(pointer) }

  /// Nil unless the bytes are exactly what GLib would write for a value of this type.
  convenience init?(_ bytes: ArraySlice<UInt8>, as type: String) {
    let body: OpaquePointer = bytes.withUnsafeBytes { g_bytes_new($0.baseAddress, gsize($0.count)) }
    defer { g_bytes_unref(body) }
    let parsedType: OpaquePointer = g_variant_type_new(type)
    defer { g_variant_type_free(parsedType) }
    self.init(g_variant_new_from_bytes(parsedType, body, 0))
    guard g_variant_is_normal_form(pointer) != 0 else { return nil }
  }

  convenience init(tuple members: [Variant]) {
    self.init(
      withExtendedLifetime(members) { g_variant_new_tuple(members.map(\.pointer), gsize(members.count)) })
  }

  deinit { g_variant_unref(pointer) }

  var type: String { String(cString: g_variant_get_type_string(pointer)) }

  var serialized: Bytes {
    Bytes(UnsafeRawBufferPointer(start: g_variant_get_data(pointer), count: Int(g_variant_get_size(pointer))))
  }

  /// The members of a tuple, the elements of an array, or the one value in a `v`.
  var children: [Variant] {
    (0..<g_variant_n_children(pointer)).map { Variant(g_variant_get_child_value(pointer, $0)) }
  }

  var text: String { String(cString: g_variant_get_string(pointer, nil)) }
  var isTrue: Bool { g_variant_get_boolean(pointer) != 0 }
  var byte: UInt8 { g_variant_get_byte(pointer) }
  var number: Int32 { Int32(littleEndian: g_variant_get_int32(pointer)) }

  var numbers: [Int32] {
    var count: gsize = 0
    let start: UnsafeRawPointer? = g_variant_get_fixed_array(pointer, &count, gsize(MemoryLayout<Int32>.size))
    return UnsafeBufferPointer(start: start?.assumingMemoryBound(to: Int32.self), count: Int(count))
      .map(Int32.init(littleEndian:))
  }
}
