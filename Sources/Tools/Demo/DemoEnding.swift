import ThumblatchModel

/// What the demo leaves behind. Without --keep that is nothing.
public struct DemoEnding: Encodable {
  private enum CodingKeys: CodingKey { case socket, folder, pids }

  private let socket: String?
  private let folder: String?
  private let pids: [Int32]?
  /// The same for a person.
  public let instructions: [String]

  init(keeping stage: Stage?) {
    socket = stage?.socket
    folder = stage?.folder
    pids = stage?.servers
    let text: String =
      stage.map(Self.guide) ?? "The agent and the backend are stopped, and their folder is gone."
    instructions = text.split(separator: "\n", omittingEmptySubsequences: false).map(String.init)
  }

  private static func guide(to stage: Stage) -> String {
    let (tess, ana): (Cast.Person, Cast.Person) = (Cast.technician, Cast.cashier)
    let programs: String = "'" + stage.programs.map { $0 == "'" ? #"'\''"# : "\($0)" }.joined() + "'"
    let touch: String = "thumblatch simulate touch \(Cast.firstFinger)"
    return """

      The agent and the backend are still running, unlocked for \(ana.name). To use them:

        export THUMBLATCH_SOCKET=\(stage.socket)
        export PATH=\(programs):"$PATH"
        thumblatch status
        \(touch) & thumblatch unlock
        \(touch) & thumblatch approve --id order-1 --amount 3.20 --currency \(Cast.currency) --payee \(Cast.payee)
        id=$(thumblatch confirmation start refund --field amount=1.10 --backend \(Cast.bank))
        \(touch) & thumblatch confirmation accept "$id" --backend \(Cast.bank)
        thumblatch unlock \(tess.name) --pin-file \(stage.folder)/\(tess.name).pin

      Technician  \(tess.name), PIN \(tess.pin), no fingers
      Cashier     \(ana.name), PIN \(ana.pin), fingers "\(Cast.firstFinger)" and "\(Cast.secondFinger)"; any other name is a stranger's
      Account     \(Cast.account), password \(Cast.password)
      Timers      the device locks \(Cast.backgroundLimit.spelled) after "thumblatch background"; the others have their defaults

      To stop them:

        kill -KILL \(stage.servers.map(String.init).joined(separator: " ")); rm -rf \(stage.folder)
      """
  }
}
