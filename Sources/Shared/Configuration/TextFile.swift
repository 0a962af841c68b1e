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
    let file: Bytes = try contents(of: path)
    let text: String
    do {
      text = try TextDecoder.text(of: file)
    } catch {
      throw ConfigurationError(file: path, line: error.line, problem: "The file \(error). Save it as UTF-8.")
    }
    return text.split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" || $0 == "\r" }
      .enumerated().map { index, line in
        // Files that were joined end to end have a byte order mark in the middle too.
        (line.drop { $0 == "\u{feff}" }, Place(file: path, line: index + 1))
      }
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
}
