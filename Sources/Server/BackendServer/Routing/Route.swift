import HTTPServer
import ThumblatchModel

/// One method and path, with who may call it, its handler, and its entry in the OpenAPI description.
///
/// A route cannot be declared without all three. It checks the caller itself, and its handler is given the result.
struct Route: Sendable {
  /// Says that a route takes no token. Its handler may still check a password or a signature in the body.
  enum Unauthenticated {
    case anyone
  }

  /// A handler, with the kind of transaction that it runs in. The caller is checked in that same transaction, so a
  /// token that is revoked at the same moment cannot slip through, and a balance is never stale.
  enum Handler<Caller: Sendable> {
    case reading(@Sendable (Call, Caller, Store) throws -> Response)
    case writing(@Sendable (Call, Caller, Store) throws -> Response)
    /// It writes, and may queue pushes.
    case pushing(@Sendable (Call, Caller, Store) throws -> Response)
    /// It does slow work without the database, and returns the part that writes. Unlike `inSteps`, that is only one
    /// transaction. An error of the first part is shown only to a caller who passes the check.
    case writingAfter(@Sendable (Call) throws -> @Sendable (Caller, Store) throws -> Response)
    /// It opens its own transactions, because slow work comes between them or one must outlast a refusal.
    case inSteps(@Sendable (Call, Authenticated<Caller>) throws -> Response)
  }

  let method: String
  /// A path, one of whose segments may be `*` to match any.
  let pattern: String
  /// The token that the OpenAPI description asks for.
  let scheme: SecurityScheme?
  let operation: Operation
  let answer: @Sendable (Call, BackendDatabase) throws -> Response
  private let wanted: [Substring]

  init<Caller>(
    _ method: String, _ pattern: String, for authentication: Authentication<Caller>,
    _ handler: Handler<Caller>,
    _ operation: Operation
  ) {
    self.init(method, pattern, scheme: authentication.scheme, operation) { call, database in
      let respond: @Sendable (Store, (Caller) throws -> Response) throws -> Response = { store, handle in
        let caller: Caller = try authentication.caller(call, store)
        return try handle(caller).adding(authentication.headers(caller))
      }
      switch handler {
      case .reading(let handle):
        return try database.snapshot { store in try respond(store) { try handle(call, $0, store) } }
      case .writing(let handle):
        return try database.transaction { store in try respond(store) { try handle(call, $0, store) } }
      case .pushing(let handle):
        return try database.pushing { store in try respond(store) { try handle(call, $0, store) } }
      case .writingAfter(let prepare):
        return try database.transaction { [prepared = Result { try prepare(call) }] store in
          try respond(store) { try prepared.get()($0, store) }
        }
      case .inSteps(let handle):
        let sender: Authenticated<Caller> = try Authenticated(call, by: authentication, in: database)
        return try handle(call, sender).adding(authentication.headers(sender.caller))
      }
    }
  }

  init(
    _ method: String, _ pattern: String, for _: Unauthenticated,
    _ handle: @escaping @Sendable (Call) throws -> Response, _ operation: Operation
  ) {
    self.init(method, pattern, scheme: nil, operation) { call, _ in try handle(call) }
  }

  private init(
    _ method: String, _ pattern: String, scheme: SecurityScheme?, _ operation: Operation,
    answer: @escaping @Sendable (Call, BackendDatabase) throws -> Response
  ) {
    (self.method, self.pattern, self.scheme, self.operation) = (method, pattern, scheme, operation)
    self.answer = answer
    wanted = pattern.split(separator: "/")
  }

  /// The pattern with its parameter's name in braces.
  var template: String { pattern.replacing("*", with: "{\(operation.parameter)}") }

  /// The request as a call, if the segments of its path fit.
  fileprivate func match(_ request: Request, given: [Substring]) -> Call? {
    guard wanted.count == given.count, zip(wanted, given).allSatisfy({ $0 == "*" || $0 == $1 }) else {
      return nil
    }
    return Call(request: request, parameter: String(zip(wanted, given).first { $0.0 == "*" }?.1 ?? ""))
  }
}

extension Response {
  fileprivate func adding(_ more: [String: String]) -> Response {
    guard !more.isEmpty else { return self }
    var response = Response(status: status, headers: headers.merging(more) { $1 }, body: body, stream: stream)
    response.cookies = cookies
    return response
  }
}

extension [Route] {
  func find(_ request: Request) throws(Refusal) -> (Route, Call) {
    var allowed: [String] = []
    let segments: [Substring] = request.path.split(separator: "/")
    for route in self {
      guard let call = route.match(request, given: segments) else { continue }
      if route.method == request.method { return (route, call) }
      allowed.append(route.method)
    }
    guard allowed.isEmpty else {
      let methods: String = allowed.joined(separator: ", ")
      throw Refusal(.methodNotAllowed, "This path takes \(methods).", headers: ["Allow": methods])
    }
    let hint: String = request.path.nearest(in: map(\.pattern)).map { " Did you mean \($0.quoted)?" } ?? ""
    throw Refusal(.notFound, "There is nothing at \(request.path.quoted).\(hint)")
  }
}
