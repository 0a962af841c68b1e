import CGIO
import EventLoop
import Posix

/// Why the bus, or a service on it, did not do what was asked, in GIO's words.
struct BusError: Error {
  let message: String

  fileprivate init(taking error: UnsafeMutablePointer<GError>?) {
    defer { if let error { g_error_free(error) } }
    if let error { g_dbus_error_strip_remote_error(error) }
    message = error?.pointee.message.map { String(cString: $0) } ?? "The reply is incomplete"
  }
}

/// A connection of its own to the system bus. Nothing that it sends starts a service.
@ServiceActor
final class BusConnection {
  /// Callbacks come for as long as this object lasts.
  final class Subscription {
    private let cancel: () -> Void

    fileprivate init(cancel: @escaping () -> Void) { self.cancel = cancel }

    deinit { cancel() }
  }

  private typealias ErrorSlot = UnsafeMutablePointer<UnsafeMutablePointer<GError>?>

  nonisolated(unsafe) private let pointer: OpaquePointer

  private init(owning pointer: OpaquePointer) { self.pointer = pointer }

  deinit {
    if g_dbus_connection_is_closed(pointer) == 0 { g_dbus_connection_close(pointer, nil, nil, nil) }
    g_object_unref(UnsafeMutableRawPointer(pointer))
  }

  /// At `DBUS_SYSTEM_BUS_ADDRESS`, or else at the usual place.
  static func system() async throws(BusError) -> BusConnection {
    var error: UnsafeMutablePointer<GError>?
    guard let address = g_dbus_address_get_for_bus_sync(G_BUS_TYPE_SYSTEM, nil, &error) else {
      throw BusError(taking: error)
    }
    defer { g_free(address) }
    let flags = GDBusConnectionFlags(
      rawValue: G_DBUS_CONNECTION_FLAGS_AUTHENTICATION_CLIENT.rawValue
        | G_DBUS_CONNECTION_FLAGS_MESSAGE_BUS_CONNECTION.rawValue)
    return try await perform {
      g_dbus_connection_new_for_address(address, flags, nil, nil, $0, $1)
    } finish: {
      g_dbus_connection_new_for_address_finish($0, $1).map { BusConnection(owning: $0) }
    }
  }

  /// Reports who owns a name, now and at each change. Once the connection is lost, nobody does.
  func watch(name: String, _ onChange: @escaping @ServiceActor (_ owner: String?) -> Void) -> Subscription {
    typealias Handler = @ServiceActor (String?) -> Void
    let appeared: GBusNameAppearedCallback = { _, _, owner, box in
      ServiceActor.assumeOnLoop { Box<Handler>.value(at: box)(owner.map { String(cString: $0) }) }
    }
    let vanished: GBusNameVanishedCallback = { _, _, box in
      ServiceActor.assumeOnLoop { Box<Handler>.value(at: box)(nil) }
    }
    let number: guint = g_bus_watch_name_on_connection(
      pointer, name, G_BUS_NAME_WATCHER_FLAGS_NONE, appeared, vanished, Box<Handler>.retain(onChange),
      releaseBox)
    return Subscription { g_bus_unwatch_name(number) }
  }

  /// Reports a signal from any object of `owner`, with its argument if that is one boolean.
  func listen(
    to owner: String, interface: String, signal: String, _ onSignal: @escaping @ServiceActor (Bool?) -> Void
  ) -> Subscription {
    typealias Handler = @ServiceActor (Bool?) -> Void
    let callback: GDBusSignalCallback = { _, _, _, _, _, arguments, box in
      var flag: Bool?
      if String(cString: g_variant_get_type_string(arguments)) == "(b)" {
        let first: OpaquePointer = g_variant_get_child_value(arguments, 0)
        flag = g_variant_get_boolean(first) != 0
        g_variant_unref(first)
      }
      ServiceActor.assumeOnLoop { [flag] in Box<Handler>.value(at: box)(flag) }
    }
    let number: guint = g_dbus_connection_signal_subscribe(
      pointer, owner, interface, signal, nil, nil, G_DBUS_SIGNAL_FLAGS_NONE, callback,
      Box<Handler>.retain(onSignal), releaseBox)
    return Subscription { [self] in g_dbus_connection_signal_unsubscribe(pointer, number) }
  }

  /// Calls a method that takes strings and returns one descriptor.
  func descriptor(from owner: String, path: String, interface: String, method: String, _ arguments: [String])
    async throws(BusError) -> Descriptor
  {
    let values: [OpaquePointer?] = arguments.map { g_variant_new_string($0) }
    return try await Self.perform {
      g_dbus_connection_call_with_unix_fd_list(
        pointer, owner, path, interface, method, g_variant_new_tuple(values, gsize(values.count)), nil,
        G_DBUS_CALL_FLAGS_NO_AUTO_START, -1, nil, nil, $0, $1)
    } finish: { result, error in
      var list: UnsafeMutablePointer<GUnixFDList>?
      guard let reply = g_dbus_connection_call_with_unix_fd_list_finish(self.pointer, &list, result, error)
      else { return nil }
      g_variant_unref(reply)
      guard let list else { return nil }
      defer { g_object_unref(list) }
      let number: Int32 = g_unix_fd_list_get_length(list) == 1 ? g_unix_fd_list_get(list, 0, error) : -1
      return number < 0 ? nil : Descriptor(owning: number, name: "the reply to \(method)")
    }
  }

  private static func perform<Value: Sendable>(
    _ start: @ServiceActor (GAsyncReadyCallback, gpointer) -> Void,
    finish: @escaping @ServiceActor (OpaquePointer?, ErrorSlot) -> Value?
  ) async throws(BusError) -> Value {
    typealias Completion = @ServiceActor (OpaquePointer?) -> Void
    let outcome = Promise<Result<Value, BusError>>()
    let completion: Completion = { result in
      var error: UnsafeMutablePointer<GError>?
      let value: Value? = finish(result, &error)
      outcome.resolve(value.map { .success($0) } ?? .failure(BusError(taking: error)))
    }
    let callback: GAsyncReadyCallback = { _, result, box in
      ServiceActor.assumeOnLoop { Box<Completion>.take(box)(result) }
    }
    start(callback, Box<Completion>.retain(completion))
    return try await outcome.value().get()
  }
}
