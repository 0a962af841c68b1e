import BackendWire
import HTTPServer
import ThumblatchModel

/// With `serve --joined-only`, what keeps other devices from registering, paying and confirming.
///
/// Signing in stays open, because a login is tied to its device only afterwards.
struct JoinedOnly: Sendable {
  typealias Handler = @Sendable (Call) throws -> Response

  let books: Books
  let isOn: Bool

  /// For a call whose login must be on a device that has joined.
  func guarding(_ handle: @escaping Handler) -> Handler {
    guard isOn else { return handle }
    return { call in
      try books.snapshot { try Self.check(call.login(in: $0), in: $0) }
      return try handle(call)
    }
  }

  /// A payment that was made earlier keeps its answer, or its device would take it for declined.
  func guardingPayment(_ handle: @escaping Handler) -> Handler {
    guard isOn else { return handle }
    return { call in
      try books.snapshot { store in
        let login: Call.Login = try call.login(in: store)
        let key: String = call.request.headers["idempotency-key"]?.trimmed ?? ""
        if try store.payment(of: login.account, key: key) == nil { try Self.check(login, in: store) }
      }
      return try handle(call)
    }
  }

  private static func check(_ login: Call.Login, in store: any Store) throws {
    guard try login.family.device.flatMap(store.joined(device:)) != nil else { throw Refusal.notJoined }
  }
}
