import BackendWire
import FoundationEssentials
import HTTP
import ThumblatchModel

/// A URL with nothing but a scheme, a host, a port and a path, in one spelling and with no slash at its end.
struct PushBase: Hashable, Sendable {
  let url: String

  init?(_ text: String) {
    guard text.utf8.count <= 512, text.isVisibleASCII,
      let parts = URLComponents(string: text), let scheme = parts.scheme?.lowercased(),
      let usualPort = ["http": 80, "https": 443][scheme], let host = parts.percentEncodedHost, !host.isEmpty,
      parts.user == nil, parts.password == nil, parts.query == nil, parts.fragment == nil
    else { return nil }
    let port: String = parts.port.flatMap { $0 == usualPort ? nil : ":\($0)" } ?? ""
    url =
      "\(scheme)://\(host.lowercased())\(port)"
      + parts.percentEncodedPath.split(separator: "/").map { "/\($0)" }.joined()
  }
}

/// Decides where a push address leads. Devices choose their addresses, so the default is nowhere.
struct Destinations: Sendable {
  enum Destination {
    case ownStream(PushTopic)
    /// The base is the one that the administrator listed. Only the topic comes from the device's address.
    case outside(PushBase, PushTopic)
  }

  static let ownPath: String = PushTopic.ownPath

  /// The names by which devices reach this server.
  let hosts: Set<String>
  let allowed: Set<PushBase>

  func destination(of address: String) -> Destination? {
    let url: Substring = address.hasSuffix("?up=1") ? address.dropLast("?up=1".count) : address[...]
    guard let slash = url.lastIndex(of: "/"), let topic = PushTopic(String(url[slash...].dropFirst())),
      let base = PushBase(String(url[..<slash]))
    else { return nil }
    if let listed = allowed.first(where: { $0 == base }) { return .outside(listed, topic) }
    // A reverse proxy may have another scheme and port, and put a path in front.
    let isOwn: Bool =
      DeviceAPI.audience(of: base.url).map(hosts.contains) == true && base.url.hasSuffix(Self.ownPath)
    return isOwn ? .ownStream(topic) : nil
  }

  /// The form in which to keep a device's address. Nil if it is empty.
  func accepted(_ address: String) throws(Refusal) -> String? {
    guard !address.isEmpty else { return nil }
    guard destination(of: address) != nil else {
      throw Refusal(
        .pushAddressRefused,
        "This server pushes only to its own stream, \(Self.ownPath)/TOPIC, and to the bases that it was given with --push-base."
      )
    }
    return address
  }
}
