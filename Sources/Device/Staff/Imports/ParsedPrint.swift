import FoundationEssentials
import Posix
import Reader
import ThumblatchModel

/// One of fprintd's files. libfprint aborts on some damaged prints, so a child of the agent reads each, and the
/// agent only ever sees what libfprint itself has written again.
package struct ParsedPrint: Codable, Sendable {
  private enum Answer: Codable {
    case print(ParsedPrint)
    case refusal(String)
  }

  /// The option of thumblatchd that makes it such a child.
  package static let option: String = "parse-print"
  private static let mostBytes: Int = 1 << 20

  let driver: String
  let deviceID: String
  let print: Secret

  /// The child's whole work.
  package static func answer() throws {
    try OwnProcess.forbidDumps()
    OwnProcess.closeInheritedFiles()
    OwnProcess.end(afterSeconds: 30)
    let file: Bytes = try Descriptor.standardInput.readAll(limit: mostBytes) ?? []
    let answer: Answer
    do {
      let parsed = try PrintFile(parsing: file)
      answer = .print(ParsedPrint(driver: parsed.driver, deviceID: parsed.deviceID, print: parsed.print))
    } catch {
      answer = .refusal(error.message)
    }
    try Descriptor.standardOutput.write(JSON.encode(answer))
  }
}

extension ParsedPrint {
  /// It blocks.
  init(inChild file: Bytes) throws {
    let output: Bytes? = try OwnProcess.outputOfChild(
      arguments: ["--\(Self.option)"], environment: ProcessInfo.processInfo.environment, input: file,
      limit: 2 * Self.mostBytes)
    switch output.flatMap({ try? JSON.decode(Answer.self, from: $0) }) {
    case .print(let parsed): self = parsed
    case .refusal(let cause): throw ThumblatchError(.invalidRequest, cause)
    case nil: throw ThumblatchError(.invalidRequest, "libfprint crashed or hung on it.")
    }
  }
}
