import Configuration
import EventLoop

/// The configuration as of the last reload. `settings.retention` is short for `settings.current.retention`.
@ServiceActor
@dynamicMemberLookup
package final class LiveSettings {
  package var current: Settings

  package init(_ settings: Settings) { current = settings }

  package subscript<Value>(dynamicMember key: KeyPath<Settings, Value>) -> Value { current[keyPath: key] }
}
