import EventLoop
import Gatekeeper
import ThumblatchAPI

/// Delivers events. A call gets the events of the prompt that it waits in, and a watcher gets all that it may see.
@ServiceActor
package final class EventHub {
  package typealias Listener = @ServiceActor (Event) -> Void

  private var calls: [CallID: (listener: Listener, prompt: String?)] = [:]
  private var watchers: [CallID: (listener: Listener, caller: Caller)] = [:]
  /// The prompt for which the reader now waits. Whoever joins it is told so.
  private(set) var touchWanted: String?

  package init() {}

  func add(call: CallID, _ listener: @escaping Listener) { calls[call] = (listener, nil) }

  package func add(watcher: CallID, of caller: Caller, _ listener: @escaping Listener, openPrompt: Event?) {
    watchers[watcher] = (listener, caller)
    if let openPrompt { catchUp(listener, with: openPrompt) }
  }

  package func remove(_ id: CallID) {
    calls[id] = nil
    watchers[id] = nil
  }

  func open(_ prompt: Event, for ids: [CallID]) {
    for id in ids { calls[id]?.prompt = prompt.id }
    tell(prompt)
  }

  func join(_ id: CallID, to prompt: Event) {
    calls[id]?.prompt = prompt.id
    if let listener = calls[id]?.listener { catchUp(listener, with: prompt) }
  }

  /// To the watchers, and to the calls that wait in the prompt that the event's `id` names.
  func tell(_ event: Event) {
    if event.kind == .touch { touchWanted = event.id }
    if [.retry, .stage, .fault].contains(event.kind) { touchWanted = nil }
    for call in calls.values where call.prompt != nil && call.prompt == event.id { call.listener(event) }
    tellWatchers(event)
  }

  /// To the watchers, and to every call that waits in a prompt.
  func tellEveryone(_ event: Event) {
    for call in calls.values where call.prompt != nil { call.listener(event) }
    tellWatchers(event)
  }

  package func tellWatchers(_ event: Event, where mayHear: (Caller) -> Bool = { _ in true }) {
    for watcher in watchers.values where mayHear(watcher.caller) { watcher.listener(event) }
  }

  func readerStopped() { touchWanted = nil }

  private func catchUp(_ listener: Listener, with prompt: Event) {
    listener(prompt)
    if touchWanted == prompt.id { listener(Event(.touch) { $0.id = prompt.id }) }
  }
}
