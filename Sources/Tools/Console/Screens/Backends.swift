import ThumblatchAPI
import ThumblatchModel

/// Signing operators in to a backend, which registers their keys with it.
extension Console {
  func backends() throws {
    while true {
      let all: [BackendInfo] = try session.status().backends
      guard all.count > 1 else {
        if let only = all.first { return try manage(backend: only.name) }
        return try session.read(
          "Backends", [.text("No backend is configured. Add a [backend] section to thumblatch.conf.")])
      }
      let index: Int = try session.pick(
        "Backends", columns: [Column("Name", 16), Column("Dialect", 9), Column("Address")],
        rows: all.map { [$0.name, $0.dialect, $0.url] }, search: all.map(\.name))
      try session.attempt { try manage(backend: all[index].name) }
    }
  }

  private func manage(backend name: String) throws {
    let title: String = "Backend \(name)"
    while true {
      let status: StatusReport = try session.status()
      guard let backend = status.backends.first(where: { $0.name == name }) else { return }
      let fleet: FleetInfo? = status.fleet?.backend == name ? status.fleet : nil
      let facts: Block = .facts([
        ("Address", backend.url), ("Dialect", backend.dialect), ("Push", backend.push),
        ("Fleet", fleet?.id), ("Roster", fleet?.problem ?? fleet?.roster.map { "version \($0)" }),
        ("Your login", backend.signedIn == true ? "signed in" : "not signed in"),
        ("Your key", backend.registered.map { $0 ? "registered" : "not registered" }),
      ])
      try session.offer(
        title, [facts],
        [
          Choice("Sign in and register someone else") { try signInOther(to: backend, title) },
          Choice("Sign in and register myself") { session.notice = .good(try signIn(to: backend, title)) },
          Choice("Register a new key for my login") {
            let account: Account = try session.converse(title, Register(backend: name))
            session.notice = .good("A new key is registered for \(account.user).")
          },
          Choice("Sign myself out") {
            try session.confirm(title, [.text("This destroys your tokens for \(name).")], yes: "Sign out")
            let warning: String? = try session.converse(title, Logout(backend: name)).warning
            session.notice = warning.map { .bad("Signed out. \($0)") } ?? .good("Signed out.")
          },
          Choice("Join its fleet with a code") {
            let code: String = try session.ask(
              title, [.text("Paste or type the join code.")], label: "Code", .code)
            _ = try session.converse(title, Join(joinCode: code, backend: name))
            session.notice = .good("The device has joined the fleet.")
          },
        ])
    }
  }

  /// A login belongs to the session's operator, so the technician's session ends here.
  private func signInOther(to backend: BackendInfo, _ title: String) throws {
    let others: [OperatorInfo] = try people().filter { $0.name != session.holder }
    let question: Block = .text(
      "Who signs in? They unlock the device for it, and the console locks afterwards.")
    guard let name = try pickPerson(title, [question], among: others)?.name else { return }
    try session.handOver(to: name) {
      try session.converse(title, Unlock(name: name, reason: "Sign in to \(backend.name)"))
    }
    var news: String = "\(name) was not signed in."
    while try !session.attempt({ news = try signIn(to: backend, title) }), session.notice != nil {
      let again: () throws -> Void = {
        guard try session.choose(title, [.text(news)], from: ["Try again", "Give up"]) == 0 else {
          throw Back()
        }
      }
      guard try session.attempt(again) else { break }
    }
    throw Interruption.locked(news)
  }

  /// Returns the news.
  private func signIn(to backend: BackendInfo, _ title: String) throws -> String {
    var login = Login(backend: backend.name)
    if backend.dialect != "oidc" {
      let question: String = "\(session.holder ?? ""), what is your account's email address or phone number?"
      let user: String = try session.ask(title, [.text(question)], label: "Account", .words) {
        _ = try $0.checked(as: "account", limit: Limits.purposeCharacters)
      }
      login.user = user.trimmed
      login.password = try session.ask(title, [.text("The password of \(user).")], label: "Password", .secret)
    }
    let account: Account = try session.converse(title, login)
    return "\(account.operator) is signed in as \(account.user)"
      + (account.registered ? ", with a key." : ".")
  }
}
