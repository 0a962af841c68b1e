import ThumblatchModel

/// The Varlink interface `org.thumblatch.agent`.
public enum Interface {
  public static let name: String = "org.thumblatch.agent"
  public static let defaultSocket: String = "/run/thumblatch/agent.sock"

  /// The Varlink name of an error, such as `org.thumblatch.agent.LockedOut`.
  public static func errorName(for code: ErrorCode) -> String { "\(name).\(code.varlinkName)" }

  /// The interface definition. It is read off the Swift types, so it cannot drift from them.
  public static func description(of methods: [any Method.Type]) throws -> String {
    var types: [String: [Member]] = [:]
    func list(_ members: [Member]) -> String {
      for member in members { member.type.collectStructures(into: &types) }
      let lines: [String] = members.map { "  \($0.name): \($0.type.spelled)" }
      return lines.isEmpty ? "()" : "(\n\(lines.joined(separator: ",\n"))\n)"
    }
    var entries: [String] = try methods.map { method in
      let signature: String = "\(list(try method.parameters())) -> \(list(try method.replyMembers()))"
      return "# \(method.summary)\nmethod \(method.methodName)\(signature)"
    }
    let failure: String = list(try Member.all(of: ThumblatchError.self))
    entries += ErrorCode.allCases.map { "error \($0.varlinkName) \(failure)" }
    let definitions: [String] = types.sorted { $0.key < $1.key }.map { "type \($0.key) \(list($0.value))" }
    let heading: String = """
      # The fingerprint gate of a shared Linux device. Bytes travel as base64.
      # With "more", a method that has the reply member "event" sends events before its result.
      interface \(name)
      """
    return ([heading] + definitions + entries).joined(separator: "\n\n") + "\n"
  }
}

extension Method {
  public static func parameters() throws -> [Member] {
    try Member.all(of: self) + (self is any PromptingMethod.Type ? Member.all(of: PromptOptions.self) : [])
  }

  /// Varlink gives a method one reply type, so where events come first it is the union of both.
  fileprivate static func replyMembers() throws -> [Member] {
    let result: [Member] = try Member.all(of: Reply.self)
    guard self is any StreamingMethod.Type else { return result }
    let events: [Member] = try Member.all(of: Event.self).filter { event in
      !result.contains { $0.name == event.name }
    }
    return (result + events).map { Member(name: $0.name, type: $0.type.orNull) }
  }
}

extension ErrorCode {
  fileprivate var varlinkName: String {
    rawValue.split(separator: "_").map { $0.prefix(1).uppercased() + $0.dropFirst() }.joined()
  }
}
