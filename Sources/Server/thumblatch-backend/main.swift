import Glibc
import Posix
import ThumblatchModel

// A reader that has gone away is then an error from `write`, and not the end of the process.
signal(SIGPIPE, SIG_IGN)

let arguments: [String] = (try? OwnProcess.arguments()) ?? []
let output: Output = Output(isJSON: arguments.prefix { $0 != "--" }.contains("--json"))

do {
  try refuseStrayDatabaseURL(in: arguments)
  switch try program.parse(arguments) {
  case .show(let text): try output.write(text)
  case .run(let action, let values): try recording(values) { try action(values, output) }
  }
} catch {
  exit(output.report(error))
}
