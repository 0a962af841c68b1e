import CCurl
import EventLoop
import ThumblatchModel

/// libcurl is loaded for the first request, so that a program which makes none starts sooner and stays smaller.
enum Libcurl {
  /// Loading reads many files, so it is done off the loop. After a failure, the next request tries again.
  static func load() async throws(ThumblatchError) {
    guard !curl_is_loaded() else { return }
    if let cause = await offLoop({ curl_load().map { String(cString: $0) } }) {
      throw .libcurl(
        "cannot be loaded (\(cause)). Install it, or restart this program if it was just upgraded")
    }
  }

  /// An HTTP date as Unix seconds.
  static func unixSeconds(_ text: String) -> Int64? {
    guard curl_load() == nil else { return nil }
    let seconds = Int64(curl_getdate(text, nil))
    return seconds < 0 ? nil : seconds
  }
}
