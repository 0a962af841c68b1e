import Foundation
import TestSupport
import ThumblatchModel

/// A parser of outside input. `run` may refuse anything, and must never trap.
struct FuzzTarget: Sendable {
  let name: String
  /// Inputs that the parser takes, to start from.
  let seeds: @Sendable () throws -> [Bytes]
  /// Throws if the input is refused.
  let run: @Sendable (Bytes) throws -> Void

  static let all: [FuzzTarget] = [socket, configuration, cbor, roster, reply, receipt, bridge, files, reader]
}

struct Refused: Error {}

let scratch = try! TemporaryFolder()

func texts(_ lines: String...) -> [Bytes] { lines.map { Bytes($0.utf8) } }

func projectFile(_ path: String) throws -> Bytes {
  Bytes(
    try Data(
      contentsOf: URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../../\(path)")))
}

/// Runs every reader, and throws if all refuse.
func anyOf(_ readers: () throws -> Any?...) throws {
  guard readers.count(where: { (try? $0()) != nil }) > 0 else { throw Refused() }
}

extension Bytes {
  var text: String { String(decoding: self, as: UTF8.self) }
}
