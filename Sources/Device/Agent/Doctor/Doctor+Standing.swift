import Remote
import ThumblatchAPI
import ThumblatchModel
import Vault

extension Diagnostics {
  /// What the backends said of this device with their last rosters and lists of orders.
  func standingChecks() async -> [Check] { await rosterChecks() + roamingChecks + orderChecks() }

  private var roamingChecks: [Check] {
    guard let roaming = joining.fleetInfo?.roaming else { return [] }
    return [
      roaming.admitted && roaming.problem == nil
        ? Check(name: "roaming", state: .ok, detail: roaming.summary)
        : .warning(
          "roaming", roaming.summary,
          "Until then, changes made here and on the site's other devices stay apart.")
    ]
  }

  private func rosterChecks() async -> [Check] {
    guard let catalog = try? await vault.openCatalog() else { return [] }
    return settings.backends.compactMap { catalog.link(to: $0.name).fleet?.passedOver }.map { passedOver in
      let isFull: Bool = catalog.operators.count >= Limits.operators
      return .failed(
        "roster",
        "This device could not take \(passedOver.people) of the roster's people, because "
          + (isFull ? "it holds \(Limits.operators) operators." : "other operators have their names."),
        isFull
          ? "Remove operators who are not on the roster, and the people are added."
          : "Rename those operators, and the roster's next change adds the people.")
    }
  }

  private func orderChecks() -> [Check] {
    settings.backends.flatMap { backend -> [Check] in
      guard let standing = deviceClients.registeredClient(of: backend.name)?.standing else { return [] }
      var checks: [Check] = []
      if standing.clone {
        checks.append(
          .failed(
            "clone",
            "The backend \(backend.name.quoted) says that this disk is a copy of a device that is in use.",
            "Once its administrator has decided on the queued payments, run thumblatch reset, and set it up again."
          ))
      }
      if standing.held > 0 {
        checks.append(
          .warning(
            "ledger",
            "Payments that the backend \(backend.name.quoted) had lost, and now holds: \(standing.held).",
            "Its administrator finds them with thumblatch-backend receipt list --held."))
      }
      return checks
    }
  }
}
