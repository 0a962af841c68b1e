import CCurl
import EventLoop
import Posix
import ThumblatchModel

/// Drives one request on the service loop, through libcurl's multi-socket API.
@ServiceActor
final class Transfer {
  typealias Outcome = Result<HTTPResponse, HTTPFailure>

  private let easy: EasyHandle
  private var multi: UnsafeMutableRawPointer?
  private var watches: [Int32: DescriptorWatch] = [:]
  private var alarm: Alarm?
  private let onLine: (@ServiceActor (Bytes) -> Void)?
  private var silence: Alarm?
  private var waiter: CheckedContinuation<Outcome, Never>?

  /// With `onLine` it is a stream, which lasts for as long as lines keep coming.
  init(
    _ request: HTTPRequest, proxySchemes: EasyHandle.ProxySchemes, onLine: (@ServiceActor (Bytes) -> Void)?
  ) throws {
    easy = try EasyHandle(request, isStream: onLine != nil, proxySchemes: proxySchemes)
    self.onLine = onLine
    if onLine != nil {
      silence = try Alarm { [weak self, easy] in self?.abort(easy.error(for: CURLE_OPERATION_TIMEDOUT)) }
      silence?.set(.now + easy.timeLimit)
    }
    alarm = try Alarm { [weak self] in self?.advance(CURL_SOCKET_TIMEOUT, events: 0) }
  }

  func run() async -> Outcome {
    await withCheckedContinuation { continuation in
      waiter = continuation
      start()
    }
  }

  /// Does nothing once the transfer has ended.
  func abort(_ error: ThumblatchError) {
    finish(
      .failure(
        HTTPFailure(error: error, mayHaveBeenSent: easy.hasConnected, suggestsBasic: easy.proxySuggestsBasic))
    )
  }

  private func start() {
    guard let multi = curl_multi_init() else { return abort(.libcurl("cannot start")) }
    self.multi = multi
    // `run` keeps this object alive until `finish` has ended the callbacks.
    curl_multi_set_callbacks(multi, socketChanged, timerChanged, Unmanaged.passUnretained(self).toOpaque())
    check(curl_multi_add_handle(multi, easy.pointer))
  }

  fileprivate func watch(_ socket: Int32, for interest: Int32) {
    var condition: DescriptorWatch.Condition = []
    if interest & CURL_POLL_IN != 0 { condition.insert(.readable) }
    if interest & CURL_POLL_OUT != 0 { condition.insert(.writable) }
    watches[socket] = nil
    guard !condition.isEmpty else { return }
    watches[socket] = DescriptorWatch(socket, for: condition) { [weak self] ready in
      // A server that answers and hangs up reports both at once, and its answer must still be read.
      let isReadable: Bool = !ready.isDisjoint(with: [.readable, .broken])
      self?.advance(
        socket,
        events: (isReadable ? CURL_CSELECT_IN : 0) | (ready.contains(.writable) ? CURL_CSELECT_OUT : 0))
    }
  }

  fileprivate func wake(afterMilliseconds delay: Int) {
    alarm?.set(delay < 0 ? nil : .now + .milliseconds(delay))
  }

  private func advance(_ socket: Int32, events: Int32) {
    guard let multi else { return }
    var count: Int32 = 0
    let status: CURLMcode = curl_multi_socket_action(multi, socket, events, &count)
    if let onLine {
      let lines: [Bytes] = easy.takeLines()
      if !lines.isEmpty { silence?.set(.now + easy.timeLimit) }
      for line in lines { onLine(line) }
    }
    guard let message = curl_multi_info_read(multi, &count), message.pointee.msg == CURLMSG_DONE else {
      return check(status)
    }
    let result: CURLcode = message.pointee.data.result
    if result == CURLE_OK { finish(.success(easy.response)) } else { abort(easy.error(for: result)) }
  }

  private func check(_ status: CURLMcode) {
    if status != CURLM_OK { abort(.libcurl("failed: \(String(cString: curl_multi_strerror(status)))")) }
  }

  private func finish(_ outcome: Outcome) {
    if let multi {
      curl_multi_remove_handle(multi, easy.pointer)
      curl_multi_cleanup(multi)
    }
    multi = nil
    watches = [:]
    (alarm, silence) = (nil, nil)
    waiter?.resume(returning: outcome)
    waiter = nil
  }
}

private func socketChanged(
  _: UnsafeMutableRawPointer?, socket: Int32, interest: Int32, context: UnsafeMutableRawPointer!,
  _: UnsafeMutableRawPointer?
) -> Int32 {
  let transfer: Transfer = Unmanaged.fromOpaque(context).takeUnretainedValue()
  ServiceActor.assumeOnLoop { transfer.watch(socket, for: interest) }
  return 0
}

private func timerChanged(_: UnsafeMutableRawPointer?, delay: Int, context: UnsafeMutableRawPointer!) -> Int32
{
  let transfer: Transfer = Unmanaged.fromOpaque(context).takeUnretainedValue()
  ServiceActor.assumeOnLoop { transfer.wake(afterMilliseconds: delay) }
  return 0
}
