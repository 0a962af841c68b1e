import Foundation
import ThumblatchModel

/// The folder of public test data, or nil when `THUMBLATCH_TEST_DATA` is unset or lacks `part`.
public func testData(_ part: String) -> String? {
  guard let root = ProcessInfo.processInfo.environment["THUMBLATCH_TEST_DATA"] else { return nil }
  let path = "\(root)/\(part)"
  return FileManager.default.fileExists(atPath: path) ? path : nil
}

/// A folder that is removed with this object.
public final class TemporaryFolder: Sendable {
  public let path = NSTemporaryDirectory() + "thumblatch-" + UUID().uuidString.prefix(8)

  public init() throws {
    try FileManager.default.createDirectory(
      atPath: path, withIntermediateDirectories: true, attributes: [.posixPermissions: 0o700])
  }

  deinit { try? FileManager.default.removeItem(atPath: path) }
}

/// The code of the `ThumblatchError` that `body` throws, or nil if it succeeds.
public func failure(_ body: () throws -> Void) -> ErrorCode? {
  do {
    try body()
    return nil
  } catch {
    return (error as? ThumblatchError)?.code ?? .internal
  }
}
