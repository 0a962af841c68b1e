import CFprint
import EventLoop
import ThumblatchModel

/// An `FpPrint`: the minutiae of a touch, or a handle to a finger that a chip keeps.
@ReaderActor
final class Print {
  nonisolated static let magic: Bytes = Array("FP3".utf8)
  /// The GVariant type of an image reader's payload.
  nonisolated static let minutiaeType: String = "(a(aiaiai))"

  nonisolated(unsafe) let pointer: OpaquePointer

  init(owning pointer: OpaquePointer) { self.pointer = pointer }

  convenience init(retaining pointer: OpaquePointer) {
    g_object_ref_sink(UnsafeMutableRawPointer(pointer))
    self.init(owning: pointer)
  }

  /// Nil unless `serialized` is a whole print.
  convenience init?(_ serialized: Secret) {
    guard let pointer = Self.deserialize(serialized.bytes) else { return nil }
    self.init(owning: pointer)
  }

  deinit { g_object_unref(UnsafeMutableRawPointer(pointer)) }

  var isOnChip: Bool { fp_print_get_device_stored(pointer) != 0 }

  /// Only a print that has just been scanned has an image.
  var imageSize: (width: Int, height: Int)? {
    fp_print_get_image(pointer).map { (Int(fp_image_get_width($0)), Int(fp_image_get_height($0))) }
  }

  /// The stored form, which leaves out the image.
  var serialized: Secret? { Self.serialize(pointer) }

  /// Whether both hold the same minutiae, or stand for the same record.
  func isSame(as other: Print) -> Bool { fp_print_equal(pointer, other.pointer) != 0 }

  nonisolated static func serialize(_ pointer: OpaquePointer) -> Secret? {
    var data: UnsafeMutablePointer<guchar>?
    var length: gsize = 0
    guard fp_print_serialize(pointer, &data, &length, nil) != 0 else { return nil }
    defer { g_free(data) }
    return Secret(Bytes(UnsafeBufferPointer(start: data, count: Int(length))))
  }

  /// libfprint aborts the process on a print that is cut short, or whose payload is not of its kind.
  nonisolated static func deserialize(_ bytes: Bytes) -> OpaquePointer? {
    guard withPayload(of: bytes, { _ in true }) == true else { return nil }
    var error: UnsafeMutablePointer<GError>?
    defer { g_clear_error(&error) }
    return fp_print_deserialize(bytes, gsize(bytes.count), &error)
  }

  /// Nil unless the bytes are a whole print.
  nonisolated static func withPayload<Value>(of bytes: Bytes, _ read: (OpaquePointer) -> Value) -> Value? {
    guard bytes.count > magic.count, bytes.starts(with: magic) else { return nil }
    let body: OpaquePointer = bytes.dropFirst(magic.count).withUnsafeBytes {
      g_bytes_new($0.baseAddress, gsize($0.count))
    }
    defer { g_bytes_unref(body) }
    let type: OpaquePointer = g_variant_type_new("(issbymsmsia{sv}v)")
    defer { g_variant_type_free(type) }
    let fields: OpaquePointer = g_variant_ref_sink(g_variant_new_from_bytes(type, body, 0))
    defer { g_variant_unref(fields) }
    guard g_variant_is_normal_form(fields) != 0 else { return nil }

    let kind: OpaquePointer = g_variant_get_child_value(fields, 0)
    let wrapped: OpaquePointer = g_variant_get_child_value(fields, 9)
    let payload: OpaquePointer = g_variant_get_variant(wrapped)
    defer { for part in [kind, wrapped, payload] { g_variant_unref(part) } }
    // Kind 1 is a driver's own data, and kind 2 a list of minutiae for each touch.
    let payloadTypes: [Int32: String] = [1: "v", 2: minutiaeType]
    let expected: String? = payloadTypes[Int32(littleEndian: g_variant_get_int32(kind))]
    return text(g_variant_get_type_string(payload)) == expected ? read(payload) : nil
  }
}
