import Arguments
import Demo
import ThumblatchModel

let demoCommands: [Subcommand] = [
  Subcommand(
    "demo", "Run the whole story on a simulated reader.",
    details: "It starts an agent and a backend of its own in a temporary folder, and needs no hardware.",
    example: "thumblatch demo --keep",
    options: [
      .flag("keep", "Leave the agent and the backend running, and say how to use and stop them."),
      .flag("web", "Open an example till in the browser instead, until Ctrl-C."),
    ]
  ) { run in
    if run.values.has("web") { return try showTill(run) }
    try runDemo(keep: run.values.has("keep")) { step in
      try run.output.event(step, lines: [step.message])
    } finish: { ending in
      try run.output.result(ending, lines: ending.instructions)
    }
  },
  Subcommand(
    "simulate touch", "Put a synthetic finger on a simulated reader.",
    details: "It waits until a prompt wants a finger, and returns when the agent has reacted.",
    example: "thumblatch unlock &\nthumblatch simulate touch ana",
    positionals: [.required("NAME", "Any text. The same name is always the same finger.")],
    options: [
      .value("times", "N", "Touch up to N times, as an enrollment needs; stop when the prompt ends."),
      .value("timeout", "TIME", "How long to wait for the reader to be armed. Default: 10s."),
    ]
  ) { run in
    let played: PlayedTouches = try playTouches(
      of: run.values.required("NAME"), times: run.values.count("times") ?? 1, agent: run.socket,
      patience: run.timeout() ?? .seconds(10))
    try run.output.result(
      played,
      saying:
        "Touched \(counted(played.touches, "time")). The agent's answer: \(played.outcome ?? played.reaction)."
    )
  },
]

private func showTill(_ run: Invocation) throws {
  guard !run.values.has("keep") else {
    throw ThumblatchError(.invalidRequest, "The till runs until it is stopped, so --web takes no --keep.")
  }
  run.output.say("Setting up a simulated device…")
  try runTill { till in
    try run.output.event(till, lines: till.instructions)
    if run.terminal != nil { till.openInBrowser() }
  } finish: { ending in
    try run.output.result(ending, lines: ending.instructions)
  }
}
