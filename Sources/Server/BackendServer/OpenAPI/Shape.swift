import BackendWire
import FoundationEssentials

/// A JSON Schema.
struct Shape: Sendable {
  static let text: Shape = Shape("string")
  static let integer: Shape = Shape("integer")
  static let number: Shape = Shape("number")
  static let flag: Shape = Shape("boolean")
  static let time: Shape = text.with("format", .string("date-time"))
  static let binary: Shape = text.meaning("Bytes in base64url.")
  static let anyObject: Shape = Shape("object")

  private var members: [String: JSONValue]

  private init(_ type: String) { members = ["type": .string(type)] }

  var json: JSONValue { .object(members) }

  /// A member whose name ends in `?` may be left out, or be null.
  static func object(_ shapes: [String: Shape]) -> Shape {
    var properties: [String: JSONValue] = [:]
    for (name, shape) in shapes {
      let nullable: JSONValue = .object(["anyOf": .array([shape.json, Shape("null").json])])
      properties[String(name.prefix { $0 != "?" })] = name.hasSuffix("?") ? nullable : shape.json
    }
    let required: [JSONValue] = shapes.keys.filter { !$0.hasSuffix("?") }.sorted().map(JSONValue.string)
    return anyObject.with("properties", .object(properties)).with("required", .array(required))
  }

  static func list(of element: Shape) -> Shape { Shape("array").with("items", element.json) }
  static func word(_ choices: [String]) -> Shape { text.with("enum", .array(choices.map(JSONValue.string))) }
  static func name(upTo length: Int) -> Shape {
    text.with("pattern", .string("^[A-Za-z0-9_-]{1,\(length)}$"))
  }
  static func count(upTo most: Int) -> Shape {
    integer.with("minimum", .number(1)).with("maximum", .number(Decimal(most)))
  }

  func meaning(_ description: String) -> Shape { with("description", .string(description)) }

  func with(_ keyword: String, _ value: JSONValue) -> Shape {
    var shape: Shape = self
    shape.members[keyword] = value
    return shape
  }
}
