#if FUZZER
  import Foundation
  import ThumblatchModel

  @_silgen_name("LLVMFuzzerRunDriver")
  private func runDriver(
    _ count: UnsafeMutablePointer<Int32>,
    _ arguments: UnsafeMutablePointer<UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>>,
    _ callback: UnsafeRawPointer
  ) -> Int32

  @_cdecl("LLVMFuzzerTestOneInput")
  public func testOneInput(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    try? Fuzzer.target?.run(Bytes(UnsafeBufferPointer(start: start, count: count)))
    return 0
  }

  /// libFuzzer on the target that `THUMBLATCH_FUZZ` names. The first argument is the corpus, which gets the seeds.
  @main
  enum Fuzzer {
    static let target = FuzzTarget.all.first {
      $0.name == ProcessInfo.processInfo.environment["THUMBLATCH_FUZZ"]
    }

    static func main() throws {
      guard let target else { return print(FuzzTarget.all.map(\.name).joined(separator: "\n")) }
      for (number, seed) in try target.seeds().enumerated() {
        try Data(seed).write(to: URL(filePath: "\(CommandLine.arguments[1])/seed-\(number)"))
      }
      let callback: @convention(c) (UnsafePointer<UInt8>?, Int) -> Int32 = testOneInput
      var (count, arguments) = (CommandLine.argc, CommandLine.unsafeArgv)
      exit(runDriver(&count, &arguments, unsafeBitCast(callback, to: UnsafeRawPointer.self)))
    }
  }
#endif
