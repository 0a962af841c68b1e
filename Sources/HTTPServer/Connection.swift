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
      headers: Dictionary(headers) { "\($0), \($1)" })
  }

  func send(_ response: Response) -> MHD_Result {
    var body: Bytes = response.body
    guard let reply = MHD_create_response_from_buffer(body.count, &body, mhd_copy) else {
      return mhd_no
    }
    defer { MHD_destroy_response(reply) }
    for (name, value) in response.headers {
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
