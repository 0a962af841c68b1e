import Glibc
import ThumblatchModel

/// Turns the bytes of a file that someone saved into text, with iconv. Nothing is guessed: the encoding is the one that
/// the caller names, or else UTF-16 if the file begins with its byte order mark, or else UTF-8.
public struct TextDecoder {
  /// As iconv names it. Unless the caller named one, it is known once the file's first bytes are decoded.
  public private(set) var encoding: String?
  /// The first bytes of a character that the next chunk completes.
  private var pending: Bytes = []
  private var isAtStart: Bool = true
  private var line: Int = 1

  public init(encoding: String? = nil) { self.encoding = encoding }

  /// The text of a whole file, without its byte order mark.
  public static func text(of file: Bytes, encoding: String? = nil) throws(TextError) -> String {
    var decoder = TextDecoder(encoding: encoding)
    return try decoder.decode(file, isLast: true)
  }

  /// The text of the file's next chunk.
  public mutating func decode(_ chunk: Bytes, isLast: Bool) throws(TextError) -> String {
    pending += chunk
    guard pending.count >= 2 || isLast else { return "" }
    let marks: [Bytes: String] = [[0xFF, 0xFE]: "UTF-16LE", [0xFE, 0xFF]: "UTF-16BE"]
    let name: String = encoding ?? marks[Bytes(pending.prefix(2))] ?? "UTF-8"
    encoding = name
    // To iconv, an empty name means the locale's encoding, and what follows a slash asks it to skip bad bytes.
    guard !name.isEmpty, !name.contains("/"), let converter = iconv_open("UTF-8", name),
      Int(bitPattern: converter) != -1
    else { throw .unknownEncoding(name) }
    defer { iconv_close(converter) }

    var output = Bytes(repeating: 0, count: pending.count * 4 + 8)
    var (unread, room): (Int, Int) = (pending.count, output.count)
    let isValid: Bool = pending.withUnsafeMutableBytes { input in
      output.withUnsafeMutableBytes { output in
        var from: UnsafeMutablePointer<CChar>? = input.bindMemory(to: CChar.self).baseAddress
        var to: UnsafeMutablePointer<CChar>? = output.bindMemory(to: CChar.self).baseAddress
        guard iconv(converter, &from, &unread, &to, &room) != -1 else { return errno == EINVAL && !isLast }
        // Windows-1255 and 1258 hold a letter back in case an accent follows. This call writes it out.
        return iconv(converter, nil, nil, &to, &room) != -1
      }
    }
    pending.removeFirst(pending.count - unread)
    output.removeLast(room)

    line += output.prefix { $0 != 0 }.count { $0 == 0x0A }
    guard !output.contains(0) else { throw .binary(line: line) }
    guard isValid, var text = String(validating: output, as: UTF8.self) else {
      throw .invalid(encoding: name, line: line)
    }
    if isAtStart, !text.isEmpty {
      if text.unicodeScalars.first == "\u{FEFF}" { text.unicodeScalars.removeFirst() }
      isAtStart = false
    }
    return text
  }
}

/// Why a file is not text. It never repeats what the file holds.
public enum TextError: Error, Equatable, CustomStringConvertible {
  case unknownEncoding(String)
  case invalid(encoding: String, line: Int)
  /// It holds a NUL, which no text does.
  case binary(line: Int)

  public var line: Int? {
    switch self {
    case .unknownEncoding: nil
    case .invalid(_, let line), .binary(let line): line
    }
  }

  /// Completes a sentence such as "The file …".
  public var description: String {
    switch self {
    case .unknownEncoding(let name): "cannot be read as \(name.quoted), which \"iconv -l\" does not list"
    case .invalid(let encoding, let line): "is not valid \(encoding.printable) in line \(line)"
    case .binary: "is binary, UTF-32, or UTF-16 without a byte order mark"
    }
  }
}
