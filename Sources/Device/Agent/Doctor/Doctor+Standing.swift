import ThumblatchAPI

extension Diagnostics {
  /// What the backends said of this device with their last lists of orders.
  func standingChecks() -> [Check] {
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
