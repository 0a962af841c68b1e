import HTTPServer
import ThumblatchModel

struct Route: Sendable {
  let method: String
  /// A path, one of whose segments may be `*` to match any.
  let pattern: String
  let handle: @Sendable (Call) throws -> Response

  init(_ method: String, _ pattern: String, _ handle: @escaping @Sendable (Call) throws -> Response) {
    self.method = method
    self.pattern = pattern
    self.handle = handle
  }

  /// The request as a call, if its path fits.
  fileprivate func match(_ request: Request) -> Call? {
    let wanted: [Substring] = pattern.split(separator: "/")
    let given: [Substring] = request.path.split(separator: "/")
    guard wanted.count == given.count, zip(wanted, given).allSatisfy({ $0 == "*" || $0 == $1 }) else {
      return nil
    }
    return Call(request: request, parameter: String(zip(wanted, given).first { $0.0 == "*" }?.1 ?? ""))
  }
}

extension [Route] {
  func answer(_ request: Request) throws -> Response {
    var allowed: [String] = []
    for route in self {
      guard let call = route.match(request) else { continue }
      if route.method == request.method { return try route.handle(call) }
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
    do {
      return try JSON.decode(type, from: request.body)
    } catch {
      throw Refusal(.invalidRequest, "The body \(error).")
    }
  }

  var bearerToken: Secret? {
    let words: [Substring] = request.headers["authorization"]?.split(separator: " ") ?? []
    guard words.count == 2, words[0].lowercased() == "bearer" else { return nil }
    return Secret(text: String(words[1]))
  }

  /// The account whose access token came with the request.
  func account(in store: any Store) throws -> Account {
    guard let bearerToken, let (_, family) = try store.token(bearerToken.hashed, kind: .access, at: now),
      let account = try store.account(id: family.account)
    else {
      throw Refusal(.tokenInvalid, "The access token is missing, expired or revoked. Refresh it or sign in.")
    }
    return account
  }
}
