import Agent
import Configuration
import EventLoop
import Glibc
import Posix
import Systemd

func fail(_ message: String, status: Int32) -> Never {
  Log.error(message)
  exit(status)
}

/// Runs the agent until a signal stops it.
func serve(_ settings: Settings, from path: String) throws -> Never {
  umask(0o077)
  let listener: Descriptor? = try ServiceManager.takeListener()
  let isMemoryLocked: Bool = try Agent.prepareProcess()
  let signals = StopSignals(reloads: true)
  let started: Task<(agent: Agent, watchdog: Watchdog?), Never> = ServiceActor.spawn {
    do {
      let agent = try Agent(settings, from: path, isMemoryLocked: isMemoryLocked)
      try await agent.start(on: listener)
      ServiceManager.tell(.ready)
      return (agent, try Watchdog.start())
    } catch {
      fail("\(error)", status: 1)
    }
  }
  signals.wait { ServiceActor.spawn { reload(await started.value.agent) } }
  ServiceManager.tell(.stopping)
  ServiceActor.spawn {
    await started.value.agent.stop()
    // Without exit handlers, which would free OpenSSL's state under the other threads.
    _exit(0)
  }
  // A second signal does not wait for a reader or a disk that hangs.
  signals.wait()
  withExtendedLifetime(started) { _exit(1) }
}

@ServiceActor
private func reload(_ agent: Agent) {
  ServiceManager.tell(.reloading)
  var status: String = ""
  do {
    let waiting: [String] = try agent.reload()
    if waiting.isEmpty {
      Log.info("reloaded the configuration")
    } else {
      status = "reloaded the configuration, but for what needs a restart: \(waiting.joined(separator: ", "))"
      Log.warning(status)
    }
  } catch {
    status = "kept the old configuration: \(error)"
    Log.error(status)
  }
  ServiceManager.tell(.ready, status: status)
}
