import ThumblatchAPI
import ThumblatchModel

/// `org.varlink.service`, which every Varlink service answers.
struct Introspection {
  static let name: String = "org.varlink.service"

  private static let description: String = """
    # Tells what a Varlink service is and offers.
    interface org.varlink.service

    method GetInfo() -> (vendor: string, product: string, version: string, url: string, interfaces: []string)

    method GetInterfaceDescription(interface: string) -> (description: string)

    error InterfaceNotFound (interface: string)

    error MethodNotFound (method: string)

    error MethodNotImplemented (method: string)

    error InvalidParameter (parameter: string)

    """

  private struct Info: Encodable {
    let vendor: String = "thumblatch"
    let product: String = "thumblatchd"
    let version: String = thumblatchVersion
    let url: String = ""
    let interfaces: [String] = [Introspection.name, Interface.name]
  }

  let methods: [any Method.Type]

  func answer(_ method: String, _ message: Bytes) throws -> Bytes {
    switch method {
    case "GetInfo":
      return try JSON.encode(ReplyMessage(Info()))
    case "GetInterfaceDescription":
      let call = try? JSON.decode(CallMessage<[String: String]>.self, from: message)
      let text: String =
        switch call?.parameters?["interface"] {
        case Self.name: Self.description
        case Interface.name: try Interface.description(of: methods)
        case let other?: throw Self.unknown(other)
        case nil:
          throw Refusal(.invalidParameter("interface"), "The parameter \"interface\" must be a string.")
        }
      return try JSON.encode(ReplyMessage(["description": text]))
    default:
      throw Refusal(.methodNotFound("\(Self.name).\(method)"), "There is no method \(method.quoted).")
    }
  }

  static func unknown(_ interface: String) -> Refusal {
    Refusal(
      .interfaceNotFound(interface),
      "There is no interface \(interface.quoted). Methods begin with \(Interface.name).")
  }
}
