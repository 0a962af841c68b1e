import Curses
import ThumblatchAPI
import ThumblatchModel

/// The technician's console: a full-screen client of the agent's API.
///
/// Its screens are plain functions that put a `Page` to the `ConsoleSession` and act on the answer. Only `Layout` knows
/// where anything stands on the terminal.
public struct Console {
  public struct Settings {
    let socket: String
    let idle: Duration
    let wantsColour: Bool
    /// Whether the lock screen shows who can open it.
    let listsNames: Bool
    let advice: (Event) -> String?

    /// `advice` is what the person at the reader should hear about an event.
    public init(
      socket: String, idle: Duration, wantsColour: Bool, listsNames: Bool,
      advice: @escaping (Event) -> String?
    ) {
      (self.socket, self.idle, self.wantsColour, self.advice) = (socket, idle, wantsColour, advice)
      self.listsNames = listsNames
    }
  }

  let session: ConsoleSession

  /// Returns or throws with the terminal restored, and the device locked if the console unlocked it.
  public static func run(_ settings: Settings) throws {
    let console = Console(session: try ConsoleSession(settings))
    do {
      defer {
        console.session.release()
        console.session.keyboard.finishDropping()
        Display.giveBack()
      }
      try console.serve()
    } catch Interruption.signal(let number) {
      Signals.die(of: number)
    } catch let ended as WatchEnded {
      throw ended.cause
    }
  }

  private func serve() throws {
    while true {
      do {
        try open()
        try home()
      } catch Interruption.quit {
        return
      } catch Interruption.locked(let reason) {
        session.release()
        session.notice = .plain(reason)
      } catch Interruption.suspended {
        session.release()
        session.keyboard.finishDropping()
        Display.giveBack()
        Signals.stop()
      }
    }
  }

  private func home() throws {
    while true {
      let status: StatusReport = try session.status()
      guard let role = status.role, status.consoleRoles.contains(role) else {
        throw Interruption.locked("The console is for technicians.")
      }
      let unsettled: Int = status.outbox.outcomeUnknown
      let warnings: [String?] = [
        status.vault.error?.message, status.vault.warning, status.reader.trouble, status.fleet?.problem,
        status.overBudget?.first?.message,
      ]
      let tasks: [Choice] =
        role == .manager
        ? [Choice("Enroll people", action: enrollQueue), Choice("Give a temporary PIN", action: pinQueue)]
        : [
          Choice("Enroll people", action: enrollQueue), Choice("Operators", action: operators),
          Choice("Test the reader", action: readerTest), Choice("Device health", action: health),
          Choice("Backends", action: backends),
          Choice("Payments" + (unsettled > 0 ? " (\(unsettled) to settle)" : ""), action: payments),
          Choice("Audit log", action: auditLog),
        ]
      try session.offer(
        "Main menu",
        [.text("What would you like to do?")] + warnings.compactMap { $0.map { .text($0, .bad) } },
        tasks + [
          Choice("Lock") { throw Interruption.locked("The device is locked.") },
          Choice("Lock and quit") { throw Interruption.quit },
        ], canGoBack: false)
    }
  }
}

extension StatusReport {
  /// The roles for which the console has anything to do.
  var consoleRoles: [Role] { fleet?.managersEnroll == true ? [.technician, .manager] : [.technician] }
}
