import Posix
import ThumblatchModel

/// Finds configuration files and reads them as lines, however an editor saved them.
enum TextFile {
  private static let mostBytes: Int = 1 << 20

  /// The `conf.d/*.conf` beside `path`, in the order of their names' bytes.
  static func dropIns(beside path: String) throws(ConfigurationError) -> [String] {
    let folder: String = Files.parent(of: path) + "/conf.d"
    do {
      guard try Files.status(of: folder) != nil else { return [] }
      try Exposure.check(folder)
      return try Files.names(in: folder).filter { $0.hasSuffix(".conf") && !$0.hasPrefix(".") }.map {
        "\(folder)/\($0)"
      }
    } catch let exposure as Exposure {
      throw ConfigurationError(file: folder, line: nil, problem: "\(exposure)".printable)
    } catch {
      throw ConfigurationError(
        file: folder, line: nil, problem: "Cannot list it. It must be a folder that this user may read.")
    }
  }

  static func lines(of path: String) throws(ConfigurationError) -> [(text: Substring, place: Place)] {
    var lines: [(text: Substring, place: Place)] = []
    let pieces: [Substring] = decode(try contents(of: path)).split(omittingEmptySubsequences: false) {
      $0 == "\n" || $0 == "\r\n" || $0 == "\r"
    }
    for (index, piece) in pieces.enumerated() {
      let place = Place(file: path, line: index + 1)
      guard !piece.utf8.contains(0) else {
        throw place.error(
          "The file is binary, UTF-32, or UTF-16 without a byte order mark. Save it as UTF-8.")
      }
      // Files that were joined end to end have a byte order mark in the middle too.
      lines.append((piece.drop { $0 == "\u{feff}" }, place))
    }
    return lines
  }

  private static func contents(of path: String) throws(ConfigurationError) -> Bytes {
    let bytes: Bytes?
    do {
      bytes = try Files.read(path, limit: mostBytes)
      if bytes != nil { try Exposure.check(path) }
    } catch {
      throw ConfigurationError(file: path, line: nil, problem: "\(error)".printable)
    }
    guard let bytes else {
      throw ConfigurationError(file: path, line: nil, problem: "There is no such file.")
    }
    return bytes
  }

  /// Bytes of another encoding become U+FFFD, which is harmless in a comment and refused in a value.
  private static func decode(_ bytes: Bytes) -> String {
    let isLittleEndian: Bool = bytes.starts(with: [0xff, 0xfe])
    guard isLittleEndian || bytes.starts(with: [0xfe, 0xff]) else {
      return String(decoding: bytes, as: UTF8.self)
    }
    let units: [UInt16] = stride(from: 0, to: bytes.count - 1, by: 2).map { index in
      let unit: UInt16 = UInt16(bytes[index]) << 8 | UInt16(bytes[index + 1])
      return isLittleEndian ? unit.byteSwapped : unit
    }
    return String(decoding: units, as: UTF16.self)
  }
}
