import CMicroHTTPD
import Dispatch
import Synchronization
import ThumblatchModel

/// One request on its way in, and its response on the way out.
final class Exchange {
  fileprivate var request: Request
  /// The body's bytes so far, kept or not.
  fileprivate var received: Int = 0
  /// It counts among the long bodies that are being read.
  fileprivate var isLong: Bool = false
  fileprivate let limit: Int
  fileprivate let outcome: Outcome = Outcome()

  fileprivate init(_ request: Request, limit: Int) { (self.request, self.limit) = (request, limit) }
}

/// Where a worker leaves the response for the network thread.
private final class Outcome: Sendable {
  let response: Mutex<Response?> = Mutex(nil)
}

/// Takes each exchange through its steps. Everything but `drain` runs on its connection's network thread.
final class Exchanges: Sendable {
  private let service: any Service
  private let bodyLimit: Int
  private let longBodies: Server.LongBodies?
  private let longBodiesInHand: Atomic<Int> = Atomic(0)
  private let workers: Workers
  private let streams: OpenStreams
  private let open: DispatchGroup = DispatchGroup()

  /// A client that is still sending can miss the refusal, so this much is read and thrown away first.
  private var discardLimit: Int { bodyLimit * 32 }

  init(service: any Service, options: Server.Options) throws {
    streams = try OpenStreams()
    self.service = service
    (bodyLimit, longBodies) = (options.bodyBytes, options.longBodies)
    workers = Workers(count: options.workers)
  }

  func begin(_ request: Request, on connection: Connection) -> (Exchange, MHD_Result) {
    open.enter()
    let announced: UInt64 = request.headers["content-length"].flatMap { UInt64($0) } ?? 0
    let limit: Int =
      longBodies.flatMap { $0.pathEndings.contains(where: request.path.hasSuffix) ? $0.bytes : nil }
      ?? bodyLimit
    let result: MHD_Result =
      announced > discardLimit ? connection.send(service.answer(.bodyTooLarge(limit: limit))) : mhd_yes
    return (Exchange(request, limit: limit), result)
  }

  func receive(_ chunk: UnsafeRawBufferPointer, for exchange: Exchange) -> MHD_Result {
    exchange.received += chunk.count
    if exchange.received > bodyLimit, exchange.limit > bodyLimit, !exchange.isLong {
      exchange.isLong = true
      // Closing the connection makes the client try again later.
      guard longBodiesInHand.add(1, ordering: .relaxed).newValue <= Server.LongBodies.atOnce else {
        return mhd_no
      }
    }
    if exchange.received <= exchange.limit { exchange.request.body += chunk }
    return exchange.received <= discardLimit ? mhd_yes : mhd_no
  }

  /// Called when the request is whole, and again when its worker has resumed the connection.
  func respond(to exchange: Exchange, on connection: Connection) -> MHD_Result {
    if let response = exchange.outcome.response.withLock({ $0 }) {
      if let stream = response.stream { streams.add(stream, on: connection) }
      return connection.send(response)
    }
    guard exchange.received <= exchange.limit else {
      return connection.send(service.answer(.bodyTooLarge(limit: exchange.limit)))
    }
    let isTaken: Bool = workers.submit(after: connection.suspend) {
      [service, request = exchange.request, outcome = exchange.outcome] in
      let response: Response = service.answer(request)
      outcome.response.withLock { $0 = response }
      connection.resume()
    }
    return isTaken ? mhd_yes : connection.send(service.answer(.stopping))
  }

  func end(_ exchange: Exchange) {
    if let stream = exchange.outcome.response.withLock({ $0?.stream }) {
      streams.remove(stream)
      stream.close()
    }
    if exchange.isLong { longBodiesInHand.subtract(1, ordering: .relaxed) }
    open.leave()
  }

  /// Finishes the work in hand, and gives its responses a moment to leave. No connection stays suspended.
  func drain() {
    workers.close()
    streams.endAll()
    _ = open.wait(timeout: .now() + .seconds(2))
  }
}
