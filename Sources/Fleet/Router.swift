import HTTPServer
import ThumblatchModel

struct Route: Sendable {
  let method: String
  /// A path, one of whose segments may be `*` to match any.
  let pattern: String
  private let wanted: [Substring]
  let operation: Operation
  let handle: @Sendable (Call) throws -> Response

  init(
    _ method: String, _ pattern: String, _ handle: @escaping @Sendable (Call) throws -> Response,
    _ operation: Operation
  ) {
    self.operation = operation
    self.method = method
    self.pattern = pattern
    wanted = pattern.split(separator: "/")
    self.handle = handle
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

/// A request that has found its route.
struct Call {
  let request: Request
  /// The segment that `*` matched.
  let parameter: String
  let now: Moment = .now

  func body<Body: Decodable>(_ type: Body.Type = Body.self) throws(Refusal) -> Body {
    try body { bytes throws(JSONError) in try JSON.decode(type, from: bytes) }
  }

  func body<Body>(readBy read: (Bytes) throws(JSONError) -> Body) throws(Refusal) -> Body {
    do {
      return try read(request.body)
    } catch {
      throw Refusal(.invalidRequest, "The body \(error).")
    }
  }

  /// For a call whose members are all optional, so that it may have no body.
  func optionalBody<Body: Decodable>(_ type: Body.Type = Body.self) throws(Refusal) -> Body? {
    request.body.isEmpty ? nil : try body(type)
  }
}
