import ThumblatchModel

/// The confirmations that pushes have named lately. None of it is trusted, and there is room for only a few.
struct PushedConfirmations {
  private static let room: Int = 16
  private static let lifetime: Duration = .seconds(3600)

  private var kept: [(id: String, challenge: String?, since: Instant)] = []

  var challenges: [String: String] { kept.reduce(into: [:]) { $0[$1.id] = $1.challenge } }

  /// Oldest first.
  func ids(at now: Instant) -> [String] { kept.filter { now - $0.since < Self.lifetime }.map(\.id) }

  /// The first challenge for an id is kept, so that a forged push cannot replace it.
  mutating func note(_ id: String, challenge: String?, at now: Instant) {
    let known: String? = challenges[id]
    forget(id)
    kept = kept.suffix(Self.room - 1) + [(id, known ?? challenge, now)]
  }

  mutating func forget(_ id: String) { kept.removeAll { $0.id == id } }
}
