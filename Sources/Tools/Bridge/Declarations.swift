import ThumblatchAPI
import ThumblatchModel

/// The module's TypeScript declarations. Those of the methods are read off the Swift types, so they cannot drift.
struct Declarations {
  private var interfaces: [String: String] = [:]

  static func text() throws -> String {
    var all = Declarations()
    var methods: [String] = []
    for method in Offer.methods { methods.append(try all.entry(for: method)) }
    let event: String = all.body(try Member.all(of: Event.self).filter { $0.name != "event" }, indent: "")
    let parts: [String] = [
      WebFile("bridge/module.d.ts")?.text ?? "",
      "export type EventKind =\(Offer.events.map { "\n  | \"\($0.rawValue)\"" }.joined());\n",
      "export interface EventMembers \(event)\n",
      "export interface Methods {\n\(methods.joined())}\n",
    ]
    return (parts + all.interfaces.map { "export interface \($0) \($1)\n" }.sorted()).joined(separator: "\n")
  }

  private mutating func entry<Call: Method>(for method: Call.Type) throws -> String {
    let open: [Member] = try method.parameters().filter { !Offer.closedParameters.contains($0.name) }
    let parameters: String = body(open, indent: "    ")
    let reply: String = spell(
      .structure(String(describing: Call.Reply.self), try Member.all(of: Call.Reply.self)))
    return
      "  /** \(method.summary) */\n  \(method.methodName): {\n    parameters: \(parameters);\n    reply: \(reply);\n  };\n"
  }

  private mutating func body(_ members: [Member], indent: String) -> String {
    var lines: String = ""
    for member in members {
      let mark: String = if case .optional = member.type { "?" } else { "" }
      lines += "\(indent)  \(member.name)\(mark): \(spell(member.type));\n"
    }
    return members.isEmpty ? "{}" : "{\n\(lines)\(indent)}"
  }

  private mutating func spell(_ type: WireType) -> String {
    switch type {
    case .bool: return "boolean"
    case .int, .float: return "number"
    case .string: return "string"
    case .bytes: return "Base64"
    case .keyword(let choices):
      let words: [Substring] = choices.replacing(" or ", with: ", ").split(separator: ", ")
      return words.map { "\"\($0)\"" }.joined(separator: " | ")
    case .optional(let type): return spell(type)
    case .array(let type): return "Array<\(spell(type))>"
    case .map(let type): return "Record<string, \(spell(type))>"
    case .structure(let swiftName, let members):
      // The module has a class of that name.
      let name: String = swiftName == "ThumblatchError" ? "ErrorMembers" : swiftName
      let text: String = body(members, indent: "")
      interfaces[name] = text
      return name
    }
  }
}
