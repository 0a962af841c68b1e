import CFprint
import ThumblatchModel

/// One finger as fprintd stores it. Parsing needs neither a reader nor the reader's loop.
public struct PrintFile: Sendable {
  /// Far beyond any sensor's size in pixels, and small enough that the matcher's sums cannot overflow.
  private static let largestMeasure: Int32 = 10_000

  /// With `deviceID`, the reader that it was made on.
  public let driver: String
  public let deviceID: String
  public let finger: Finger?
  /// It is only a handle to a record on the reader.
  public let isOnChip: Bool
  /// What to store. It lacks the file's user name and description.
  public let print: Secret

  public init(parsing bytes: Bytes) throws(ThumblatchError) {
    guard bytes.starts(with: Print.magic) else { throw Self.fault("is not a libfprint print of format FP3") }
    guard let pointer = Print.deserialize(bytes) else { throw Self.fault("is cut short or damaged") }
    defer { g_object_unref(UnsafeMutableRawPointer(pointer)) }
    guard Print.withPayload(of: bytes, Self.isPlausible) == true else {
      throw Self.fault("holds no usable fingerprint")
    }
    fp_print_set_username(pointer, nil)
    fp_print_set_description(pointer, nil)
    guard let nameless = Print.serialize(pointer) else { throw Self.fault("cannot be stored") }
    let position: Int = Int(fp_print_get_finger(pointer).rawValue) - Int(FP_FINGER_LEFT_THUMB.rawValue)
    driver = text(fp_print_get_driver(pointer))
    deviceID = text(fp_print_get_device_id(pointer))
    finger = Finger.allCases.indices.contains(position) ? Finger.allCases[position] : nil
    isOnChip = fp_print_get_device_stored(pointer) != 0
    print = nameless
  }

  private static func fault(_ words: String) -> ThumblatchError {
    ThumblatchError(.invalidRequest, "The file \(words).")
  }

  /// Whether every list of minutiae has some, with places and angles in range. A driver's own data is opaque.
  private static func isPlausible(_ value: OpaquePointer) -> Bool {
    switch text(g_variant_get_type_string(value)) {
    case "v": return true
    case "i": return (-largestMeasure...largestMeasure).contains(g_variant_get_int32(value))
    default:
      let count: gsize = g_variant_n_children(value)
      return count > 0
        && (0..<count).allSatisfy { index in
          let child: OpaquePointer = g_variant_get_child_value(value, index)
          defer { g_variant_unref(child) }
          return isPlausible(child)
        }
    }
  }
}
