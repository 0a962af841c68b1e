import EventLoop
import Gatekeeper
import Posix
import ThumblatchModel
import VarlinkServer

/// Lets the calls that apps can repeat without end use the vault one at a time, each Unix user in turn. None starts while
/// the work that follows a proof is under way, so that work waits behind one of them at most.
@ServiceActor
package final class RoutineQueue {
  /// A call that goes on for longer after its proof is waiting for something else, such as a backend.
  private static let longestHold: Duration = .seconds(2)

  private var running: ObjectIdentifier?
  private var waiting: [(call: CallEnd, user: UInt32, turn: Promise<Void>)] = []
  private var lastTurns: [UInt32: UInt64] = [:]
  private var turns: UInt64 = 0
  /// The calls that a person waits for, and until when each holds the others back.
  private var holds: [ObjectIdentifier: Instant] = [:]
  private var alarm: Alarm?

  init() throws(SystemError) { alarm = try Alarm { [weak self] in self?.startNext() } }

  /// Returns when it is the call's turn, which lasts until the call ends.
  package func enter(_ call: Call) async {
    guard let end = call.end, running != ObjectIdentifier(end), holds[ObjectIdentifier(end)] == nil else {
      return
    }
    let turn = Promise<Void>()
    waiting.append((end, call.caller.user, turn))
    startNext()
    await turn.value()
  }

  /// Waits for the call's turn and gives it up again, for a call that goes on to wait for a backend.
  package func passThrough(_ call: Call) async {
    await enter(call)
    if let end = call.end { leave(ObjectIdentifier(end)) }
  }

  func holdBack(for call: Call) {
    guard let end = call.end else { return }
    let id = ObjectIdentifier(end)
    holds[id] = .now + Self.longestHold
    end.add { [self] in
      holds[id] = nil
      startNext()
    }
  }

  private func startNext() {
    guard running == nil,
      let index = waiting.indices.min(by: { lastTurn(of: waiting[$0].user) < lastTurn(of: waiting[$1].user) })
    else { return }
    if let until = holds.values.max(), until > .now {
      alarm?.set(until)
      return
    }
    let (end, user, turn) = waiting.remove(at: index)
    turns += 1
    (running, lastTurns[user]) = (ObjectIdentifier(end), turns)
    turn.resolve(())
    end.add { [self, id = ObjectIdentifier(end)] in leave(id) }
  }

  private func leave(_ id: ObjectIdentifier) {
    guard running == id else { return }
    running = nil
    startNext()
  }

  private func lastTurn(of user: UInt32) -> UInt64 { lastTurns[user] ?? 0 }
}
