import Configuration
import Foundation
import TestSupport

extension TemporaryFolder {
  func write(_ name: String, _ data: Data) throws {
    let file = URL(fileURLWithPath: "\(path)/\(name)")
    try FileManager.default.createDirectory(
      at: file.deletingLastPathComponent(), withIntermediateDirectories: true)
    try data.write(to: file)
  }

  func write(_ name: String, _ text: String) throws { try write(name, Data(text.utf8)) }

  func load() throws -> Settings { try Settings.load(from: "\(path)/thumblatch.conf") }
}

func load(_ data: Data) throws -> Settings {
  let folder = try TemporaryFolder()
  try folder.write("thumblatch.conf", data)
  return try folder.load()
}

func load(_ text: String) throws -> Settings { try load(Data(text.utf8)) }

/// A backend whose own lines start at line 3.
func backend(_ lines: String) -> String { "[backend main]\ndialect = webauthn\n\(lines)" }

func repositoryFile(_ path: String) throws -> String {
  try String(
    contentsOf: URL(fileURLWithPath: "../../\(path)", relativeTo: URL(fileURLWithPath: #filePath)),
    encoding: .utf8)
}
