import BackendClients
import BackendWire
import Configuration
import EventLoop
import Posix
import ThumblatchModel
import Vault

/// Compares the outbox with one backend's ledger, and hands in what the ledger lacks, as it does after a restore.
///
/// The backend keeps the mark up to which the two were compared, so a comparison costs only what is new since then.
@ServiceActor
final class CatchUp {
  private static let pauseAfterRefusal: Duration = .seconds(3600)

  private let vault: OutboxStore
  private let settings: BackendSettings
  /// The backend's, as far as is known.
  private var mark: String?
  /// The number of the last list of orders that a comparison has answered.
  private var listAnswered: Int = 0
  /// The outbox's `settledCount` when the backend last had all that it would take.
  private var settledWhenEqual: Int?
  /// The keys of the lost payments that are in the log, until the backend has them all.
  private var logged: Set<String> = []
  /// The lost payments that the backend would not take, as when it holds too many already: by its key, the names by
  /// which a refund may refer to each. They are left out until `refusalsEnd`, so that they are not sent at every poll.
  private var refused: [String: [String]] = [:]
  private var refusalsEnd: Instant = .now
  /// How many comparisons were asked for out of turn, and how many of those have been made.
  private var requests: (made: Int, answered: Int) = (0, 0)

  init(with settings: BackendSettings, vault: OutboxStore) { (self.settings, self.vault) = (settings, vault) }

  /// Makes a comparison due, whatever has changed. Returns the request's number.
  func request() -> Int {
    requests.made += 1
    return requests.made
  }

  func hasAnswered(_ request: Int) -> Bool { requests.answered >= request }

  /// Whether this is a refund of a sale that the backend has lost and would not take back.
  func hasLostSale(of refund: Payment) -> Bool {
    guard refund.action == .refund, let sale = refund.fields[Envelope.refundedField] else { return false }
    return refused.values.contains { $0.contains(sale) }
  }

  /// Whether one was requested, or a new list of orders has come and either side has changed since the last comparison.
  func isDue(_ client: DeviceClient) -> Bool {
    guard hasAnswered(requests.made) else { return true }
    guard let standing = client.standing, client.listsFetched != listAnswered else { return false }
    return standing.mark != mark || (!refused.isEmpty && refusalsEnd <= .now)
      || settledWhenEqual != (try? vault.catalog().outbox.settledCount)
  }

  func compare(with client: DeviceClient) async throws {
    let (list, settled): (Int, Int) = (client.listsFetched, try vault.catalog().outbox.settledCount)
    let request: Int = requests.made
    if refusalsEnd <= .now { refused = [:] }
    var tried: Set<String> = []
    var surprises: Int = 0
    settledWhenEqual = nil
    if list != listAnswered, let standing = client.standing { mark = standing.mark }
    while true {
      let page: LedgerPage = try await vault.ledgerPage(
        after: mark, of: settings.name, at: settings.url, leavingOut: Set(refused.keys))
      guard
        let answer = try await client.compare(
          DeviceAPI.Comparison(from: mark, to: page.mark, payments: page.payments))
      else { break }
      mark = answer.mark
      let lost: [DeviceAPI.Comparison.Entry] = page.payments.filter { answer.missing.contains($0.key) }
      if !lost.isEmpty {
        try await log(lost)
        for key in lost.map(\.key) {
          guard tried.insert(key).inserted, let forms = page.claims[key] else {
            refused[key] = [key] + (page.claims[key] ?? []).prefix(1).compactMap(\.transactionId)
            refusalsEnd = .now + Self.pauseAfterRefusal
            continue
          }
          // The next comparison of this page shows whether it was taken.
          _ = try await client.handIn(forms)
        }
      } else if answer.mark != page.mark {
        surprises += 1
        guard surprises < 3 else {
          throw ThumblatchError(.serverError, "The backend does not keep the mark of a comparison.")
        }
      } else if page.isLast {
        if refused.isEmpty, let counter = page.counter {
          try await vault.confirm(upTo: counter, for: settings.name)
          logged = []
        }
        settledWhenEqual = settled
        break
      }
    }
    (listAnswered, requests.answered) = (list, request)
    if !tried.isEmpty {
      Log.warning(
        "\(tried.subtracting(refused.keys).count) of \(tried.count) lost payments are back at \(settings.name)"
      )
      // The next list of orders says how many of them are held.
      client.onNews?()
    }
  }

  private func log(_ lost: [DeviceAPI.Comparison.Entry]) async throws {
    let new: [DeviceAPI.Comparison.Entry] = lost.filter { !logged.contains($0.key) }
    guard !new.isEmpty else { return }
    Log.warning("the backend \(settings.name) lacks \(new.count) payments, as after a restore")
    try await vault.noteLost(new, by: settings.name)
    logged.formUnion(new.map(\.key))
  }
}
