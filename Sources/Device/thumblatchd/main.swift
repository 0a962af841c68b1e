import Arguments
import Configuration
import Posix
import Systemd
import ThumblatchModel

let program: Program<Void> = Program(
  "thumblatchd", "The fingerprint gate's agent. It runs in the foreground and logs to standard error.",
  example: "thumblatchd --config /etc/thumblatch/thumblatch.conf --check",
  options: [
    .value("config", "FILE", "The configuration, instead of \(Settings.defaultPath)."),
    .flag("check", "Check the configuration and exit."),
    .flag("locate", "Print a configuration that only says where the vault and its TPM are, and exit."),
  ])

Journal.takeOverLog(as: "thumblatchd")

do {
  switch try program.parse(OwnProcess.arguments()) {
  case .show(let text):
    try? Descriptor.standardOutput.write(Array(text.utf8))
  case .run((), let values):
    let path: String = values["config"] ?? Settings.defaultPath
    let settings: Settings = try Settings.load(from: path)
    guard values.has("check") || values.has("locate") else { try serve(settings, from: path) }
    let text: String = values.has("locate") ? settings.vaultLocation : "\(path.printable) is valid.\n"
    try? Descriptor.standardOutput.write(Array(text.utf8))
  }
} catch {
  fail((error as? ThumblatchError)?.message ?? "\(error)", status: 2)
}
