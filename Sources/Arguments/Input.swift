import Glibc
import Posix
import ThumblatchModel

/// Reads the file that an argument names; `-` is standard input.
public enum Input {
  /// Far more than any PIN or password needs.
  static let secretBytes: Int = 4096
  private static let byteOrderMark: Bytes = [0xEF, 0xBB, 0xBF]

  /// The bytes as they are. Errors call them `what`.
  public static func bytes(from path: String, as what: String, limit: Int) throws(ThumblatchError) -> Bytes {
    let bytes: Bytes? = try reading(what) { () throws(SystemError) in try open(path).readAll(limit: limit) }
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
    guard !isUTF16(text), !text.contains(0) else {
      throw refusal("is UTF-16 or binary. Save it as UTF-8")
    }
    guard String(validating: text, as: UTF8.self) != nil else {
      throw refusal("is not valid UTF-8. Save it as UTF-8")
    }
    text.trimPrefix(byteOrderMark)
    if text.last == 0x0A { text.removeLast(text.dropLast().last == 0x0D ? 2 : 1) }
    guard !text.isEmpty else { throw refusal("is empty") }
    guard !text.contains(0x0A) else { throw refusal("has more than one line") }
    return Secret(text)
  }

  /// The lines of a UTF-8 file of any size that are not blank, with their numbers. A byte order mark is dropped.
  public static func forEachLine(of path: String, as what: String, _ body: (Bytes, Int) throws -> Void) throws
  {
    let file: Descriptor = try reading(what) { () throws(SystemError) in try open(path) }
    var (pending, number, hasEnded): (Bytes, Int, Bool) = ([], 0, false)
    while !hasEnded {
      let chunk: Bytes = try reading(what) { () throws(SystemError) in try file.read() }
      hasEnded = chunk.isEmpty
      var lines: [ArraySlice<UInt8>] = (pending + chunk).split(
        separator: 0x0A, omittingEmptySubsequences: false)
      pending = hasEnded ? [] : Bytes(lines.removeLast())
      for line in lines {
        number += 1
        if number == 1, isUTF16(line) {
          throw ThumblatchError(.invalidRequest, "The \(what) \(place(path)) is UTF-16. Save it as UTF-8.")
        }
        let text: ArraySlice<UInt8> = line.trimmingPrefix(byteOrderMark)
        if !text.allSatisfy({ $0 == 0x09 || $0 == 0x0D || $0 == 0x20 }) { try body(Bytes(text), number) }
      }
      guard pending.count <= Limits.dataBytes else {
        throw ThumblatchError(
          .tooLarge,
          "Line \(number + 1) of the \(what) is longer than the limit of \(Limits.dataBytes) bytes.")
      }
    }
  }

  private static func isUTF16(_ text: some Sequence<UInt8>) -> Bool {
    text.starts(with: [0xFF, 0xFE]) || text.starts(with: [0xFE, 0xFF])
  }

  private static func open(_ path: String) throws(SystemError) -> Descriptor {
    path == "-" ? .standardInput : try Descriptor(opening: path, flags: O_RDONLY)
  }

  private static func reading<Value>(_ what: String, _ body: () throws(SystemError) -> Value)
    throws(ThumblatchError) -> Value
  {
    do {
      return try body()
    } catch {
      throw ThumblatchError(.invalidRequest, "The \(what) is unreadable: \(error.description.printable).")
    }
  }

  private static func place(_ path: String) -> String {
    path == "-" ? "on standard input" : "in \(path.quoted)"
  }
}
