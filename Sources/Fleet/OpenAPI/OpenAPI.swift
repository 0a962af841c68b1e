import BackendWire
import ThumblatchModel

/// What a route takes and gives. Every route has one, so the description cannot miss any.
struct Operation: Sendable {
  enum Token: String, CaseIterable {
    case access, password, key, device

    fileprivate var meaning: String {
      switch self {
      case .access: "The access token of any sign-in. The cookie accessToken serves too."
      case .password: "The access token of a sign-in by password."
      case .key: "The access token of a sign-in by key."
      case .device: "A device token."
      }
    }
  }

  /// A body in the place of the usual reply.
  struct Content {
    let mediaType: String
    let shape: Shape
  }

  let summary: String
  let token: Token?
  /// The name of the path's `*`.
  let parameter: String
  /// Against the rate limit.
  let cost: Int
  fileprivate let query: [String: Shape]
  fileprivate let headers: [String: Shape]
  fileprivate let body: Content?
  fileprivate let needsBody: Bool
  fileprivate let reply: Content
  fileprivate let hasNtfyFailures: Bool

  init(
    _ summary: String, token: Token? = nil, parameter: String = "id", cost: Int = 1,
    query: [String: Shape] = [:],
    headers: [String: Shape] = [:], takes body: Shape? = nil, takesRaw rawBody: Content? = nil,
    needsBody: Bool = true, gives data: Shape = .anyObject, givesRaw rawReply: Content? = nil,
    hasNtfyFailures: Bool = false
  ) {
    self.summary = summary
    self.token = token
    self.parameter = parameter
    self.cost = cost
    self.query = query
    self.headers = headers
    self.body = rawBody ?? body.map(Content.json)
    self.needsBody = needsBody
    reply =
      rawReply ?? .json(.object(["success": .flag, "message": .text, "statusCode": .integer, "data": data]))
    self.hasNtfyFailures = hasNtfyFailures
  }
}

extension Operation.Content {
  static func json(_ shape: Shape) -> Self { Self(mediaType: "application/json", shape: shape) }
}

enum OpenAPI {
  private static let failures: [String: Shape] = [
    "Failure": .object([
      "success": .flag, "message": .text, "statusCode": .integer, "data?": .anyObject,
      "code": .word(Refusal.Code.allCases.map(\.rawValue)),
    ]),
    "NtfyFailure": .object(["code": .integer, "http": .integer, "error": .text]),
  ]

  static func document(of routes: [Route]) -> JSONValue {
    var paths: [String: [String: JSONValue]] = [:]
    for route in routes { paths[route.template, default: [:]][route.method.lowercased()] = describe(route) }
    var schemes: [String: JSONValue] = [:]
    for token in Operation.Token.allCases {
      schemes[token.rawValue] = texts(["type": "http", "scheme": "bearer", "description": token.meaning])
    }
    return .object([
      "openapi": .string("3.1.0"),
      "info": texts(["title": "thumblatch-backend", "version": thumblatchVersion]),
      "paths": .object(paths.mapValues(JSONValue.object)),
      "components": .object([
        "securitySchemes": .object(schemes), "schemas": .object(failures.mapValues(\.json)),
      ]),
    ])
  }

  private static func describe(_ route: Route) -> JSONValue {
    let operation: Operation = route.operation
    let segment: Shape = .name(upTo: 128)
    let parameters: [JSONValue] =
      describe(route.pattern.contains("*") ? [operation.parameter: segment] : [:], in: "path")
      + describe(operation.headers, in: "header") + describe(operation.query, in: "query")
    let forms: [JSONValue] = (operation.hasNtfyFailures ? ["Failure", "NtfyFailure"] : ["Failure"]).map {
      texts(["$ref": "#/components/schemas/\($0)"])
    }
    let failure: Operation.Content = .json(Shape.anyObject.with("anyOf", .array(forms)))
    var members: [String: JSONValue] = [
      "summary": .string(operation.summary), "parameters": .array(parameters),
      "responses": .object([
        "200": response("Done.", operation.reply), "4XX": response("Refused.", failure),
        "5XX": response("Failed. It may or may not have taken effect.", failure),
      ]),
    ]
    members["security"] = operation.token.map { .array([.object([$0.rawValue: .array([])])]) }
    members["requestBody"] = operation.body.map {
      .object(["required": .bool(operation.needsBody), "content": describe($0)])
    }
    return .object(members)
  }

  private static func describe(_ parameters: [String: Shape], in place: String) -> [JSONValue] {
    parameters.sorted { $0.key < $1.key }.map { name, shape in
      .object([
        "name": .string(name), "in": .string(place), "required": .bool(place != "query"),
        "schema": shape.json,
      ])
    }
  }

  private static func describe(_ content: Operation.Content) -> JSONValue {
    .object([content.mediaType: .object(["schema": content.shape.json])])
  }

  private static func response(_ meaning: String, _ content: Operation.Content) -> JSONValue {
    .object(["description": .string(meaning), "content": describe(content)])
  }

  private static func texts(_ members: [String: String]) -> JSONValue {
    .object(members.mapValues(JSONValue.string))
  }
}
