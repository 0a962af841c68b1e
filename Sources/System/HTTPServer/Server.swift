import CMicroHTTPD
import Glibc
import Posix
import ThumblatchModel

/// Plain HTTP/1.1 on libmicrohttpd: network threads on epoll, and workers for the service.
public final class Server {
  /// A higher limit for the bodies of a few calls.
  public struct LongBodies: Sendable {
    /// They are read before anyone is authenticated, so only this many are in memory at a time.
    static let atOnce: Int = 128

    let bytes: Int
    let pathEndings: [String]

    public init(bytes: Int, pathEndings: [String]) { (self.bytes, self.pathEndings) = (bytes, pathEndings) }
  }

  public struct Options: Sendable {
    public let bodyBytes: Int
    public var longBodies: LongBodies?
    /// How long a connection may be silent.
    public let idleTimeout: Duration
    public let workers: Int
    /// Further connections wait until one closes.
    public var connections: UInt32 = .max
    /// They share the connections. To resume one, a thread walks through all of its own that are suspended.
    public var networkThreads: UInt32 = 1

    public init(bodyBytes: Int, idleTimeout: Duration, workers: Int) {
      self.bodyBytes = bodyBytes
      self.idleTimeout = idleTimeout
      self.workers = workers
    }
  }

  private static let mostConnections: rlim_t = 16_384
  /// Descriptors that connections must leave for the service's own files.
  private static let spareDescriptors: rlim_t = 64

  /// With the port that was picked, if port 0 was asked for.
  public let address: ListenAddress
  private let exchanges: Exchanges
  private var daemon: OpaquePointer?

  public convenience init(on wanted: ListenAddress, options: Options, service: any Service) throws {
    try self.init(on: Listener(on: wanted), options: options, service: service)
  }

  public init(on listener: Listener, options: Options, service: any Service) throws {
    address = listener.address
    exchanges = try Exchanges(service: service, options: options)
    daemon = mhd_start(
      try systemCall("listen on \(listener.address)") { fcntl(listener.socket.number, F_DUPFD_CLOEXEC, 0) },
      min(options.connections, try Self.makeRoomForConnections()), options.networkThreads,
      UInt32(clamping: options.idleTimeout.secondsRoundedUp), onRequest,
      onCompleted, Unmanaged.passUnretained(exchanges).toOpaque())
    guard daemon != nil else { throw SystemError(code: errno, doing: "start libmicrohttpd") }
  }

  deinit { stop() }

  /// Answers the requests in hand, and closes every connection.
  public func stop() {
    guard let running = daemon else { return }
    daemon = nil
    exchanges.drain()
    MHD_stop_daemon(running)
  }

  /// Raises the limit on open files as far as is useful, and says how many connections fit under it.
  public static func makeRoomForConnections() throws(SystemError) -> UInt32 {
    let files = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    var limit = rlimit()
    try systemCall("read the limit on open files") { getrlimit(files, &limit) }
    limit.rlim_cur = min(limit.rlim_max, mostConnections + spareDescriptors)
    try systemCall("set the limit on open files") { setrlimit(files, &limit) }
    return UInt32(limit.rlim_cur - min(spareDescriptors, limit.rlim_cur / 2))
  }
}

// libmicrohttpd calls this with the headers, with each piece of the body, and then with no piece.
private let onRequest: MHD_AccessHandlerCallback = { context, handle, path, method, _, piece, size, slot in
  guard let context, let handle, let path, let method, let size, let slot else { return mhd_no }
  let exchanges: Exchanges = Unmanaged.fromOpaque(context).takeUnretainedValue()
  let connection = Connection(handle: handle)
  guard let known = slot.pointee else {
    let request: Request = connection.request(method: String(cString: method), path: String(cString: path))
    let (exchange, result): (Exchange, MHD_Result) = exchanges.begin(request, on: connection)
    slot.pointee = Unmanaged.passRetained(exchange).toOpaque()
    return result
  }
  let exchange: Exchange = Unmanaged.fromOpaque(known).takeUnretainedValue()
  guard size.pointee > 0 else { return exchanges.respond(to: exchange, on: connection) }
  defer { size.pointee = 0 }
  return exchanges.receive(UnsafeRawBufferPointer(start: piece, count: size.pointee), for: exchange)
}

private let onCompleted: MHD_RequestCompletedCallback = { context, _, slot, _ in
  guard let context, let known = slot?.pointee else { return }
  slot?.pointee = nil
  let exchange: Exchange = Unmanaged.fromOpaque(known).takeRetainedValue()
  Unmanaged<Exchanges>.fromOpaque(context).takeUnretainedValue().end(exchange)
}
