import CCurl
import ThumblatchModel

/// One request as libcurl holds it, and what has come back so far.
final class EasyHandle {
  let pointer: UnsafeMutableRawPointer
  let timeLimit: Duration
  /// The connection stands and the server passed every check, so libcurl has been free to send.
  private(set) var hasConnected: Bool = false
  /// The limit that the reply went past, if it did.
  private(set) var exceededLimit: String?
  private var headerList: UnsafeMutablePointer<curl_slist>?
  private var body: Bytes = []
  private var headerBytes: Int = 0
  private var headerLines: Int = 0

  /// libcurl's `CURLAUTH_*` bits, which Swift cannot import.
  struct ProxySchemes: OptionSet {
    let rawValue: Int

    static let basic: ProxySchemes = ProxySchemes(rawValue: 1 << 0)
    static let digest: ProxySchemes = ProxySchemes(rawValue: 1 << 1)
    static let ntlm: ProxySchemes = ProxySchemes(rawValue: 1 << 3)
    /// Not Negotiate: libcurl would choose it wherever it is offered, and then fail for want of a Kerberos ticket.
    static let withPassword: ProxySchemes = [.basic, .digest, .ntlm]
  }

  private static let mostHeaderBytes: Int = 64 << 10
  /// libcurl walks through all headers for each one that is read.
  private static let mostHeaderLines: Int = 256

  /// `Libcurl.load` must have succeeded.
  init(_ request: HTTPRequest, isStream: Bool, proxySchemes: ProxySchemes) throws(ThumblatchError) {
    guard let pointer = curl_easy_init() else { throw .libcurl("cannot start") }
    self.pointer = pointer
    timeLimit = request.timeLimit
    try setRules()
    // Zero means no limit.
    try set(CURLOPT_TIMEOUT_MS, isStream ? 0 : Int(clamping: max(timeLimit.wholeMilliseconds, 1)))
    try setProxy(for: request, schemes: proxySchemes)
    try setTrust(request.route)
    try setMessage(request)
    try setCallbacks()
  }

  deinit {
    curl_easy_cleanup(pointer)
    curl_slist_free_all(headerList)
  }

  var response: HTTPResponse {
    var headers: [String: String] = [:]
    var cookies: [String] = []
    var previous: UnsafeMutablePointer<curl_header>?
    while let header = curl_easy_nextheader(pointer, UInt32(CURLH_HEADER), -1, previous) {
      let (name, value) = (
        String(cString: header.pointee.name).lowercased(), String(cString: header.pointee.value)
      )
      switch name {
      case "set-cookie": cookies.append(value)
      case "www-authenticate": headers[name] = headers[name].map { "\($0), \(value)" } ?? value
      default: headers[name] = value
      }
      previous = header
    }
    return HTTPResponse(
      status: number(CURLINFO_RESPONSE_CODE), headers: headers, cookies: cookies, body: body)
  }

  /// Takes the whole lines of a stream that have come so far. The body of a refusal stays for `response`.
  func takeLines() -> [Bytes] {
    guard number(CURLINFO_RESPONSE_CODE) == 200, let end = body.lastIndex(of: UInt8(ascii: "\n")) else {
      return []
    }
    defer { body = Bytes(body[(end + 1)...]) }
    return body[..<end].split(separator: UInt8(ascii: "\n")).map(Bytes.init)
  }

  /// The proxy wants credentials, and either names no scheme or has Basic beside the one that libcurl preferred.
  var proxySuggestsBasic: Bool {
    let offered = ProxySchemes(rawValue: number(CURLINFO_PROXYAUTH_AVAIL)).intersection(.withPassword)
    return !hasConnected && number(CURLINFO_HTTP_CONNECTCODE) == 407
      && (number(CURLINFO_PROXYAUTH_AVAIL) == 0 || offered.isStrictSuperset(of: .basic))
  }

  func number(_ info: CURLINFO) -> Int { curl_easy_get_long(pointer, info) }

  private func setRules() throws(ThumblatchError) {
    try set(CURLOPT_PROTOCOLS_STR, "http,https")
    try set(CURLOPT_FOLLOWLOCATION, 0)
    try set(CURLOPT_NOSIGNAL, 1)
    // libcurl silently sends a request again when a reused connection dies or HTTP/2 refuses its stream.
    try set(CURLOPT_FRESH_CONNECT, 1)
    try set(CURLOPT_FORBID_REUSE, 1)
    try set(CURLOPT_HTTP_VERSION, Int(CURL_HTTP_VERSION_1_1))
    // Otherwise giving up waits for the thread of a slow name lookup. This way it ends by itself.
    try set(CURLOPT_QUICK_EXIT, 1)
    try set(CURLOPT_SSL_VERIFYPEER, 1)
    try set(CURLOPT_SSL_VERIFYHOST, 2)
    try set(CURLOPT_SSLVERSION, Int(CURL_SSLVERSION_TLSv1_2))
  }

  private func setProxy(for request: HTTPRequest, schemes: ProxySchemes) throws(ThumblatchError) {
    // A proxy could read a plain request, and would take its loopback address for the proxy's own.
    let proxy: Secret? = request.url.lowercased().hasPrefix("https:") ? request.route.proxy : nil
    // Empty strings keep libcurl from reading https_proxy, no_proxy and their kin.
    try set(CURLOPT_PROXY, proxy?.text ?? "")
    try set(CURLOPT_NOPROXY, request.route.noProxy.joined(separator: ","))
    try set(CURLOPT_PROXYAUTH, schemes.rawValue)
  }

  private func setTrust(_ route: HTTPRoute) throws(ThumblatchError) {
    if let caFile = route.caFile {
      try set(CURLOPT_CAINFO, caFile)
      try set(CURLOPT_CAPATH, nil)
      // A proxy only carries the tunnel, so the system's folder of authorities stays good for it too.
      try set(CURLOPT_PROXY_CAINFO, caFile)
    } else if curl_version_info(CURLVERSION_SEVENTH).pointee.capath != nil {
      // The system's folder is read one authority at a time. Parsing its whole bundle would hold up the loop.
      try set(CURLOPT_CAINFO, nil)
      try set(CURLOPT_PROXY_CAINFO, nil)
    }
    if !route.pins.isEmpty {
      try set(CURLOPT_PINNEDPUBLICKEY, route.pins.map { "sha256//\($0.base64)" }.joined(separator: ";"))
    }
  }

  private func setMessage(_ request: HTTPRequest) throws(ThumblatchError) {
    try set(CURLOPT_URL, request.url)
    try set(CURLOPT_USERAGENT, "thumblatch/\(thumblatchVersion)")
    // A header without a value removes libcurl's own.
    try addHeader("Expect:")
    for (name, value) in request.headers.sorted(by: { $0.key < $1.key }) {
      guard name.isVisibleASCII, !name.contains(":"),
        value.bytes.allSatisfy({ (0x20...0x7e).contains($0) })
      else {
        throw ThumblatchError(.invalidRequest, "The header \(name.quoted) may hold only printable ASCII.")
      }
      try addHeader("\(name): \(value.text)")
    }
    try check(curl_easy_set_pointer(pointer, CURLOPT_HTTPHEADER, headerList))
    switch request.method {
    case .get: break
    case .delete: try set(CURLOPT_CUSTOMREQUEST, "DELETE")
    case .put(let content):
      try set(CURLOPT_CUSTOMREQUEST, "PUT")
      fallthrough
    case .post(let content):
      try set(CURLOPT_POSTFIELDSIZE, content.bytes.count)
      // The extra byte is not sent. With a null pointer libcurl would read the body from standard input.
      try check(curl_easy_set_pointer(pointer, CURLOPT_COPYPOSTFIELDS, content.bytes + [0]))
    }
  }

  private func setCallbacks() throws(ThumblatchError) {
    for option in [CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_PREREQDATA] {
      try check(curl_easy_set_pointer(pointer, option, Unmanaged.passUnretained(self).toOpaque()))
    }
    try check(
      curl_easy_set_writer(pointer, CURLOPT_WRITEFUNCTION) { data, _, count, context in
        EasyHandle.at(context).receiveBody(UnsafeRawBufferPointer(start: data, count: count)) ? count : 0
      })
    try check(
      curl_easy_set_writer(pointer, CURLOPT_HEADERFUNCTION) { _, _, count, context in
        EasyHandle.at(context).receiveHeader(ofLength: count) ? count : 0
      })
    try check(
      curl_easy_set_prereq(pointer) { context, _, _, _, _ in
        EasyHandle.at(context).hasConnected = true
        return CURL_PREREQFUNC_OK
      })
  }

  private static func at(_ context: UnsafeMutableRawPointer!) -> EasyHandle {
    Unmanaged.fromOpaque(context).takeUnretainedValue()
  }

  private func receiveBody(_ chunk: UnsafeRawBufferPointer) -> Bool {
    guard body.count + chunk.count <= Limits.backendReplyBytes else {
      exceededLimit = "\(Limits.backendReplyBytes >> 20) MiB"
      return false
    }
    body.append(contentsOf: chunk)
    return true
  }

  private func receiveHeader(ofLength length: Int) -> Bool {
    (headerBytes, headerLines) = (headerBytes + length, headerLines + 1)
    if headerLines > Self.mostHeaderLines { exceededLimit = "\(Self.mostHeaderLines) headers" }
    if headerBytes > Self.mostHeaderBytes { exceededLimit = "\(Self.mostHeaderBytes >> 10) KiB of headers" }
    return exceededLimit == nil
  }

  private func addHeader(_ line: String) throws(ThumblatchError) {
    guard let list = curl_slist_append(headerList, line) else { throw .libcurl("is out of memory") }
    headerList = list
  }

  private func set(_ option: CURLoption, _ value: Int) throws(ThumblatchError) {
    try check(curl_easy_set_long(pointer, option, value))
  }

  private func set(_ option: CURLoption, _ value: String?) throws(ThumblatchError) {
    try check(curl_easy_set_string(pointer, option, value))
  }

  private func check(_ code: CURLcode) throws(ThumblatchError) {
    guard code == CURLE_OK else { throw .libcurl("refused an option: \(code.text)") }
  }
}
