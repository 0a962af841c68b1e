import HTTP
import Posix
import ThumblatchModel

/// The waits between the tries of work that nobody waits for. A run of failures leaves two lines in the log.
package struct Retries {
  /// Such as "the push stream of main".
  private let subject: String
  private var backoff: Backoff = Backoff(from: .seconds(1), to: .seconds(120))
  private var isReported: Bool = false
  /// Against a server that fails every other time.
  private var reports: TokenBucket = TokenBucket(burst: 3, thenEvery: .seconds(3600))

  package init(of subject: String) { self.subject = subject }

  /// Returns how long to wait.
  package mutating func failed(_ error: any Error) -> Duration {
    let known: ThumblatchError? = error as? ThumblatchError
    if !isReported, reports.next <= .now {
      reports.use(at: .now)
      isReported = true
      Log.warning("\(subject) failed, and will be tried again: \(known?.description ?? "\(type(of: error))")")
    }
    return backoff.next(retryAfter: known?.retryAfter.map { .seconds($0) })
  }

  /// It works for now. The waits stay long until `startOver`.
  package mutating func succeeded() {
    if isReported { Log.info("\(subject) works again") }
    isReported = false
  }

  package mutating func startOver() { backoff.reset() }
}
