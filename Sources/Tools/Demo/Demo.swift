import ThumblatchModel

/// One thing that the demo saw happen.
public struct DemoStep: Encodable {
  let event: String = "step"
  /// A stable name, such as `stranger_refused`.
  let step: String
  public let message: String
}

/// The story did not go as it should.
public struct DemoFailure: Error {
  /// The cause, then the ends of the logs.
  public let lines: [String]
}

/// Completes "The demo failed: …".
struct Surprise: Error, CustomStringConvertible {
  let description: String
  init(_ description: String) { self.description = description }
}

/// Tells the story on an agent and a backend of its own.
///
/// They are stopped and their folder is removed, unless `keep` is set and `finish` has told the user of them.
public func runDemo(
  keep: Bool, tell: @escaping (DemoStep) throws -> Void, finish: (DemoEnding) throws -> Void
)
  throws
{
  let stage = try Stage(detached: keep)
  let story = Story(stage: stage, kiosk: Kiosk(stage: stage)) { try tell(DemoStep(step: $0, message: $1)) }
  do {
    try story.play()
    if keep {
      try story.prepareToKeep()
      return try finish(DemoEnding(keeping: stage))
    }
  } catch {
    try stage.abandon(after: error)
  }
  try stage.clear()
  try finish(DemoEnding(keeping: nil))
}

extension Stage {
  /// Cleans up, and throws what the user should read.
  func abandon(after error: any Error) throws -> Never {
    let logs: [String] = logTails
    try clear()
    if error is Interrupted {
      throw ThumblatchError(.cancelled, "The demo was interrupted, and has cleaned up.")
    }
    throw DemoFailure(lines: ["The demo failed: \(error)"] + logs)
  }
}
