import Glibc
import ThumblatchModel

/// An encoding of text, by the name that iconv knows it by.
public enum Charset: String, Sendable {
  case utf8 = "UTF-8"
  case utf16LE = "UTF-16LE"
  case utf16BE = "UTF-16BE"
  case windows1252 = "Windows-1252"

  /// Nil unless all of `bytes` is text in this encoding.
  public func decode(_ bytes: Bytes) -> String? {
    guard let converter = iconv_open("UTF-8", rawValue), Int(bitPattern: converter) != -1 else { return nil }
    defer { iconv_close(converter) }
    var input: [CChar] = bytes.map(CChar.init(truncatingIfNeeded:))
    var output = [CChar](repeating: 0, count: bytes.count * 3)
    var (unread, room): (Int, Int) = (input.count, output.count)
    input.withUnsafeMutableBufferPointer { input in
      output.withUnsafeMutableBufferPointer { output in
        var (from, to) = (input.baseAddress, output.baseAddress)
        _ = iconv(converter, &from, &unread, &to, &room)
      }
    }
    guard unread == 0 else { return nil }
    return String(validating: output.dropLast(room).map(UInt8.init(truncatingIfNeeded:)), as: UTF8.self)
  }
}
