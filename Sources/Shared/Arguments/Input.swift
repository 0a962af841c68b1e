import Glibc
import Posix
import ThumblatchModel

/// Reads the file that an argument names; `-` is standard input.
public enum Input {
  /// Far more than any PIN or password needs.
  static let secretBytes: Int = 4096

  /// The bytes as they are. Errors call them `what`.
  public static func bytes(from path: String, as what: String, limit: Int) throws(ThumblatchError) -> Bytes {
    let bytes: Bytes? = try reading(what) { () throws(SystemError) in try open(path).readAll(limit: limit) }
    guard let bytes else {
      throw ThumblatchError(
        .tooLarge, "The \(what) \(place(path)) is longer than the limit of \(limit) bytes.")
    }
    return bytes
  }

  /// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
  public static func text(from path: String, as what: String, limit: Int) throws(ThumblatchError) -> String {
    let file: Bytes = try bytes(from: path, as: what, limit: limit)
    do { return try TextDecoder.text(of: file) } catch { throw refusal(error, of: what, in: path) }
  }

  /// A PIN or password: the first line of a text file, with its spaces. Only blank lines may follow.
  public static func secret(from path: String, as what: String) throws(ThumblatchError) -> Secret {
    func refusal(_ cause: String) -> ThumblatchError {
      ThumblatchError(.invalidRequest, "The \(what) \(place(path)) \(cause).")
    }
    let lines: [Substring] = try text(from: path, as: what, limit: secretBytes)
      .split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" }
    guard lines.dropFirst().allSatisfy(\.trimmed.isEmpty) else { throw refusal("has more than one line") }
    guard let line = lines.first, !line.isEmpty else { throw refusal("is empty") }
    return Secret(text: String(line))
  }

  /// The lines of a text file of any size that are not blank, in UTF-8 and with their numbers.
  public static func forEachLine(of path: String, as what: String, _ body: (Bytes, Int) throws -> Void) throws
  {
    let file: Descriptor = try reading(what) { () throws(SystemError) in try open(path) }
    var decoder = TextDecoder()
    var (pending, number, hasEnded): (Bytes, Int, Bool) = ([], 0, false)
    while !hasEnded {
      let chunk: Bytes = try reading(what) { () throws(SystemError) in try file.read() }
      hasEnded = chunk.isEmpty
      do {
        pending += try decoder.decode(chunk, isLast: hasEnded).utf8
      } catch {
        throw refusal(error, of: what, in: path)
      }
      var lines: [ArraySlice<UInt8>] = pending.split(separator: 0x0A, omittingEmptySubsequences: false)
      pending = hasEnded ? [] : Bytes(lines.removeLast())
      for line in lines {
        number += 1
        // Files that were joined end to end have a byte order mark in the middle too.
        let text: ArraySlice<UInt8> = line.trimmingPrefix("\u{FEFF}".utf8)
        if !text.allSatisfy({ $0 == 0x09 || $0 == 0x0D || $0 == 0x20 }) { try body(Bytes(text), number) }
      }
      guard pending.count <= Limits.dataBytes else {
        throw ThumblatchError(
          .tooLarge,
          "Line \(number + 1) of the \(what) is longer than the limit of \(Limits.dataBytes) bytes.")
      }
    }
  }

  private static func refusal(_ error: TextError, of what: String, in path: String) -> ThumblatchError {
    ThumblatchError(.invalidRequest, "The \(what) \(place(path)) \(error). Save it as UTF-8.")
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
