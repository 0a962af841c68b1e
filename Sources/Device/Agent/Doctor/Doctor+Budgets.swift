import ThumblatchAPI

extension Diagnostics {
  /// Names the Unix users whose apps seem to be stuck in a loop.
  var budgetChecks: [Check] {
    runner.budgets.excesses.map { excess in
      .warning(
        "budget", "\(excess.message) Calls past the limit: \(excess.calls).",
        "Stop or mend the app that runs as this user. Its budget comes back by itself.")
    }
  }
}
