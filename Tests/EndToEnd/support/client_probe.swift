// An app that uses ThumblatchClient beside modules of its own, and prints what it sees.
// manual/test_integrating.py runs it.
import Foundation
import Posix
import SQLite
import ThumblatchClient

let agent = AgentClient(patience: .seconds(CommandLine.arguments[1] == "impatient" ? 0 : 100))

func say(_ items: Any...) {
  FileHandle.standardOutput.write(Data((items.map { "\($0)" }.joined(separator: " ") + "\n").utf8))
}

func outcome(_ method: some Method, _ options: PromptOptions = PromptOptions()) async -> String {
  do {
    try await agent.call(method, options: options) { say($0.event, $0.purpose ?? "-") }
    return "done"
  } catch {
    switch error {
    case .refused(let refusal): return "refused \(refusal.code.rawValue) \(refusal.action.rawValue)"
    case .unreachable: return "unreachable"
    case .interrupted: return "interrupted"
    case .cancelled: return "cancelled"
    case .unrecognized(let code, let message): return "unrecognized \(code ?? "-") \(message)"
    }
  }
}

func count(_ folder: String) -> Int { try! FileManager.default.contentsOfDirectory(atPath: folder).count }

switch CommandLine.arguments[1] {
case "calls":
  say(ownPosix, ownSQLite)
  let large = Data((0..<1 << 20).map { UInt8(truncatingIfNeeded: $0 / 7) })
  try await agent.call(PutSecret(name: "large", proof: .pin, data: large))
  say(try await agent.call(GetSecret(name: "large"), options: PromptOptions(pin: "ana-pin-22")).data == large)
  say(await outcome(GetSecret(name: "absent")))
  say(await outcome(Unlock(), PromptOptions(timeout: .nan)))
  for try await step in agent.steps(of: Unlock(name: "ana"), options: PromptOptions(usePin: true)) {
    switch step {
    case .event(let event) where event.kind == .prompt:
      try await agent.call(AnswerPrompt(id: event.id!, name: "ana", pin: "ana-pin-22"))
    case .event: break
    case .reply(let proved): say(proved.operator, proved.method)
    }
  }

case "cancel":
  var news = agent.watch().makeAsyncIterator()
  func next(_ kind: Event.Kind) async throws -> Event {
    while true { if case .event(let event) = try await news.next(), event.kind == kind { return event } }
  }
  _ = try await next(.watching)
  let before = count("/proc/self/fd")
  for round in 0..<10 {
    let asking = Task { () -> ClientError? in
      do throws(ClientError) { try await agent.call(Verify(reason: "task \(round)")) } catch { return error }
      return nil
    }
    _ = try await next(.prompt)
    asking.cancel()
    say(await asking.value == .cancelled, try await next(.promptEnded).outcome!)
    for try await _ in agent.steps(of: Verify(reason: "loop \(round)")) { break }
    say(true, try await next(.promptEnded).outcome!)
  }
  say("leaked", count("/proc/self/fd") > before + 8)
  await Task {
    withUnsafeCurrentTask { $0?.cancel() }
    say(await outcome(PutSecret(name: "late", data: Data([1]))))
    _ = await outcome(Lock())
  }.value
  say(try await next(.locked).reason!)

case "crowd":
  let (arrivals, arrive) = AsyncStream<Void>.makeStream()
  try await withThrowingTaskGroup { group in
    for _ in 0..<50 { group.addTask { for try await _ in agent.watch() { arrive.yield() } } }
    for await _ in arrivals.prefix(50) {}
    for _ in 0..<300 { try await agent.call(Activity()) }
    say("threads", count("/proc/self/task") - ProcessInfo.processInfo.activeProcessorCount)
    group.cancelAll()
    try await group.waitForAll()
  }

case "watch":
  do {
    for try await _ in agent.watch() {}
  } catch {
    say(error.code!.rawValue)
  }

default:
  say("calling")
  say(await outcome(Unlock()))
}
