import Agent
import Arguments
import Configuration
import EventLoop
import Glibc
import Posix
import ThumblatchModel

let program: Program<Void> = Program(
  "thumblatchd", "The fingerprint gate's agent. It runs in the foreground and logs to standard error.",
  example: "thumblatchd --config /etc/thumblatch/thumblatch.conf --check",
  options: [
    .value("config", "FILE", "The configuration, instead of \(Settings.defaultPath)."),
    .flag("check", "Check the configuration and exit."),
  ])

func fail(_ message: String, status: Int32) -> Never {
  Log.error(message)
  exit(status)
}

func serve(_ settings: Settings, from path: String) throws -> Never {
  umask(0o077)
  let isMemoryLocked: Bool = try Agent.prepareProcess()
  let signals = StopSignals()
  let started: Task<Agent, Never> = ServiceActor.spawn {
    do {
      let agent = try Agent(settings, from: path, isMemoryLocked: isMemoryLocked)
      try await agent.start()
      return agent
    } catch {
      fail("\(error)", status: 1)
    }
  }
  signals.wait()
  ServiceActor.spawn {
    await started.value.stop()
    // Without exit handlers, which would free OpenSSL's state under the other threads.
    _exit(0)
  }
  // A second signal does not wait for a reader or a disk that hangs.
  signals.wait()
  _exit(1)
}

do {
  switch try program.parse(OwnProcess.arguments()) {
  case .show(let text):
    try? Descriptor.standardOutput.write(Array(text.utf8))
  case .run((), let values):
    let path: String = values["config"] ?? Settings.defaultPath
    let settings: Settings = try Settings.load(from: path)
    guard values.has("check") else { try serve(settings, from: path) }
    try? Descriptor.standardOutput.write(Array("\(path.printable) is valid.\n".utf8))
  }
} catch {
  fail((error as? ThumblatchError)?.message ?? "\(error)", status: 2)
}
