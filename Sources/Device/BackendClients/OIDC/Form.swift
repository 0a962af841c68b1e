import Configuration
import ThumblatchModel

/// `application/x-www-form-urlencoded`, for bodies and queries.
enum Form {
  /// Leaves out the fields that have no value.
  static func encode(_ fields: [String: String?]) -> String {
    fields.compactMap { name, value in value.map { "\(name)=\($0.percentEncoded)" } }.sorted()
      .joined(separator: "&")
  }

  /// The fields in the query of a URL. Nil if one is malformed, or is given twice.
  static func query(of url: String) -> [String: String]? {
    var fields: [String: String] = [:]
    let query = url.utf8.prefix { $0 != UInt8(ascii: "#") }.drop { $0 != UInt8(ascii: "?") }.dropFirst()
    for field in Bytes(query).split(separator: UInt8(ascii: "&")) {
      let written: ArraySlice<UInt8> = field.prefix { $0 != UInt8(ascii: "=") }
      guard let name = decode(written), let value = decode(field.dropFirst(written.count + 1)),
        fields.updateValue(value, forKey: name) == nil
      else { return nil }
    }
    return fields
  }

  private static func decode(_ text: ArraySlice<UInt8>) -> String? {
    var (rest, bytes): (ArraySlice<UInt8>, Bytes) = (text, [])
    while let byte = rest.popFirst() {
      guard byte == UInt8(ascii: "%") else {
        bytes.append(byte == UInt8(ascii: "+") ? UInt8(ascii: " ") : byte)
        continue
      }
      guard rest.count >= 2, let escaped = Bytes(hex: String(decoding: rest.prefix(2), as: UTF8.self)) else {
        return nil
      }
      bytes += escaped
      rest = rest.dropFirst(2)
    }
    return String(validating: bytes, as: UTF8.self)
  }
}
