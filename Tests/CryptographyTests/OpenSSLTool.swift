import Foundation
import TestSupport
import Testing
import ThumblatchModel

/// Runs the `openssl` program in a folder of its own, to make files as people make them.
struct OpenSSLTool {
  private let folder: TemporaryFolder

  /// Starts with a P-256 key in the file `key`.
  init() throws {
    folder = try TemporaryFolder()
    try run("genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out key")
  }

  @discardableResult
  func run(_ arguments: String) throws -> Bytes {
    let (process, output) = (Process(), Pipe())
    process.executableURL = URL(filePath: "/usr/bin/openssl")
    process.arguments = arguments.split(separator: " ").map(String.init)
    process.currentDirectoryURL = URL(filePath: folder.path)
    process.standardOutput = output
    process.standardError = FileHandle.nullDevice
    try process.run()
    let bytes = Bytes(try output.fileHandleForReading.readToEnd() ?? Data())
    process.waitUntilExit()
    try #require(process.terminationStatus == 0, "openssl \(arguments)")
    return bytes
  }

  func write(_ bytes: Bytes, to name: String) throws {
    try Data(bytes).write(to: URL(filePath: "\(folder.path)/\(name)"))
  }
}

func hex(_ text: String) throws -> Bytes { try #require(Bytes(hex: text)) }

extension [UInt8] {
  var text: String { String(decoding: self, as: UTF8.self) }

  func flipping(_ index: Int) -> Bytes {
    var copy = self
    copy[index] ^= 1
    return copy
  }
}
