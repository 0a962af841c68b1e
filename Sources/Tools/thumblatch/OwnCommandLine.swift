import Glibc

/// This process's command line, which every Unix user can read for as long as it runs.
enum OwnCommandLine {
  /// Overwrites the value in each argument that ends in `NAME=VALUE`.
  static func blank(_ value: String, named name: String) {
    for index in 0..<Int(CommandLine.argc) {
      guard let argument = CommandLine.unsafeArgv[index],
        String(cString: argument).utf8.reversed().starts(with: "\(name)=\(value)".utf8.reversed())
      else { continue }
      let length: Int = min(value.utf8.count, strlen(argument))
      memset(argument + strlen(argument) - length, Int32(UInt8(ascii: "*")), length)
    }
  }
}
