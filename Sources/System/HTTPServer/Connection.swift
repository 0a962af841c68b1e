import CMicroHTTPD
import ThumblatchModel

/// A connection of libmicrohttpd. Only `resume` may be called from outside the network thread.
struct Connection: @unchecked Sendable {
  let handle: OpaquePointer

  func suspend() { MHD_suspend_connection(handle) }
  func resume() { MHD_resume_connection(handle) }

  func request(method: String, path: String) -> Request {
    let headers: [(String, String)] = values(of: mhd_headers).map { ($0.lowercased(), $1) }
    return Request(
      method: method, path: path, query: Dictionary(values(of: mhd_query)) { _, last in last },
      headers: Dictionary(headers) { "\($0), \($1)" }, peer: peer)
  }

  private var peer: String {
    var text: [CChar] = Array(repeating: 0, count: 64)
    guard mhd_client_address(handle, &text, UInt32(text.count)) == 0 else { return "" }
    return String(decoding: text.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
  }

  func send(_ response: Response) -> MHD_Result {
    var body: Bytes = response.body
    let made: OpaquePointer? =
      if let stream = response.stream {
        Feed(stream, to: self).makeResponse()
      } else {
        MHD_create_response_from_buffer(body.count, &body, mhd_copy)
      }
    guard let reply = made else { return mhd_no }
    defer { MHD_destroy_response(reply) }
    var headers: [(String, String)] =
      response.headers.map { ($0, $1) } + response.cookies.map { ("Set-Cookie", $0) }
    if response.stream != nil { headers.append(("Connection", "close")) }
    for (name, value) in headers {
      guard MHD_add_response_header(reply, name, value) == mhd_yes else { return mhd_no }
    }
    return MHD_queue_response(handle, UInt32(clamping: response.status), reply)
  }

  private func values(of kind: MHD_ValueKind) -> [(String, String)] {
    let collect: MHD_KeyValueIterator = { list, _, name, value in
      guard let list, let name else { return mhd_yes }
      list.assumingMemoryBound(to: [(String, String)].self).pointee
        .append((String(cString: name), value.map { String(cString: $0) } ?? ""))
      return mhd_yes
    }
    var pairs: [(String, String)] = []
    withUnsafeMutablePointer(to: &pairs) { _ = MHD_get_connection_values(handle, kind, collect, $0) }
    return pairs
  }
}

/// Hands a stream's bytes to libmicrohttpd when it asks for them.
private final class Feed {
  private static let blockBytes: Int = 1024
  private let stream: ResponseStream
  private let connection: Connection

  init(_ stream: ResponseStream, to connection: Connection) {
    self.stream = stream
    self.connection = connection
  }

  func makeResponse() -> OpaquePointer? {
    let read: MHD_ContentReaderCallback = { context, _, buffer, room in
      guard let context, let buffer else { return mhd_end_of_stream }
      return Unmanaged<Feed>.fromOpaque(context).takeUnretainedValue()
        .fill(UnsafeMutableRawBufferPointer(start: buffer, count: room))
    }
    let release: MHD_ContentReaderFreeCallback = { context in
      if let context { Unmanaged<Feed>.fromOpaque(context).release() }
    }
    let context: UnsafeMutableRawPointer = Unmanaged.passRetained(self).toOpaque()
    let response: OpaquePointer? = MHD_create_response_from_callback(
      mhd_size_unknown, Self.blockBytes, read, context, release)
    if response == nil { release(context) }
    return response
  }

  private func fill(_ buffer: UnsafeMutableRawBufferPointer) -> Int {
    switch stream.next(upTo: buffer.count, for: connection) {
    case .bytes(let bytes):
      buffer.copyBytes(from: bytes)
      return bytes.count
    case .nothingYet: return 0
    case .end: return mhd_end_of_stream
    case .failure: return mhd_end_with_error
    }
  }
}
