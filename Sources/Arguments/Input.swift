import Glibc
import Posix
import ThumblatchModel

/// Reads the file that an argument names; `-` is standard input.
public enum Input {
  /// Far more than any PIN or password needs.
  static let secretBytes: Int = 4096

  /// The bytes as they are. Errors call them `what`.
  public static func bytes(from path: String, as what: String, limit: Int) throws(ThumblatchError) -> Bytes {
    let bytes: Bytes?
    do {
      let file: Descriptor = path == "-" ? .standardInput : try Descriptor(opening: path, flags: O_RDONLY)
      bytes = try file.readAll(limit: limit)
    } catch {
      throw ThumblatchError(.invalidRequest, "The \(what) is unreadable: \(error.description.printable).")
    }
    guard let bytes else {
      throw ThumblatchError(
        .tooLarge, "The \(what) \(place(path)) is longer than the limit of \(limit) bytes.")
    }
    return bytes
  }

  /// A PIN or password: UTF-8 text, without its byte order mark and one trailing newline or CRLF.
  public static func secret(from path: String, as what: String) throws(ThumblatchError) -> Secret {
    func refusal(_ cause: String) -> ThumblatchError {
      ThumblatchError(.invalidRequest, "The \(what) \(place(path)) \(cause).")
    }
    var text: Bytes = try bytes(from: path, as: what, limit: secretBytes)
    guard !text.starts(with: [0xFF, 0xFE]), !text.starts(with: [0xFE, 0xFF]), !text.contains(0) else {
      throw refusal("is UTF-16 or binary. Save it as UTF-8")
    }
    guard String(validating: text, as: UTF8.self) != nil else {
      throw refusal("is not valid UTF-8. Save it as UTF-8")
    }
    if text.starts(with: [0xEF, 0xBB, 0xBF]) { text.removeFirst(3) }
    if text.last == 0x0A { text.removeLast(text.dropLast().last == 0x0D ? 2 : 1) }
    guard !text.isEmpty else { throw refusal("is empty") }
    guard !text.contains(0x0A) else { throw refusal("has more than one line") }
    return Secret(text)
  }

  private static func place(_ path: String) -> String {
    path == "-" ? "on standard input" : "in \(path.quoted)"
  }
}
