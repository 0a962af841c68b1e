import Foundation
import Posix
import Synchronization
import TestSupport
import ThumblatchModel

/// A socket in front of a simulator that records what passes, and can change the answers.
final class Wiretap: Sendable {
  struct Exchange {
    let command: Bytes
    var response: Bytes

    var code: UInt32 { Wiretap.code(of: command) }
  }

  private final class Record: Sendable {
    let exchanges = Mutex<[Exchange]>([])
  }

  private let folder: TemporaryFolder
  private let listener: Descriptor
  private let record = Record()

  var tcti: String { "swtpm:path=\(folder.path)/tap" }

  /// `relay` gets each command and the way to send it on, and returns the answer.
  init(
    before chip: SoftwareTPM,
    relay: @escaping @Sendable (Bytes, (Bytes) throws -> Bytes) throws -> Bytes = { try $1($0) }
  ) throws {
    folder = try TemporaryFolder()
    listener = try UnixSocket.listen(at: folder.path + "/tap", mode: 0o600)
    _ = fcntl(listener.number, F_SETFL, 0)
    let target = chip.socketPath
    try FileManager.default.createSymbolicLink(
      atPath: folder.path + "/tap.ctrl", withDestinationPath: target + ".ctrl")
    Thread.detachNewThread { [listener, record] in
      // tpm2-tss opens a connection for each command.
      while let client = try? UnixSocket.accept(from: listener) {
        _ = fcntl(client.number, F_SETFL, 0)
        guard let command = try? client.read(), !command.isEmpty,
          let response = try? relay(command, { try SoftwareTPM.exchange($0, at: target) })
        else { continue }
        record.exchanges.withLock { $0.append(Exchange(command: command, response: response)) }
        try? client.write(response)
      }
    }
  }

  deinit { shutdown(listener.number, Int32(SHUT_RDWR)) }

  /// What has passed since the last call.
  func take() -> [Exchange] { record.exchanges.withLock { exchange(&$0, with: []) } }

  static func code(of command: Bytes) -> UInt32 { command[6..<10].reduce(0) { $0 << 8 | UInt32($1) } }

  static func refusal(_ code: UInt32) -> Bytes { [0x80, 1, 0, 0, 0, 10] + Bytes(bigEndian: code) }
}
