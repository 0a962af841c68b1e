import BackendWire
import CAdminPage
import HTTPServer
import ThumblatchModel

/// The administrator's web page: the files of web/admin, and what they call.
///
/// It lies outside the API's base, so that a reverse proxy which passes on only that keeps it private. Its calls
/// are the page's own, and no part of the OpenAPI description.
struct AdminPage: Sendable {
  /// `target` is given the segment that `*` matched.
  private typealias View = (
    path: String, target: @Sendable (String) -> AdminScope.Target,
    show: @Sendable (Call, AdminScope) throws -> Response
  )

  private static let base: String = "/admin"
  private static let headers: [String: String] = [
    "Content-Security-Policy":
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
      + "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
      + "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
  ]

  private let database: BackendDatabase
  private let sessions: AdminSessions

  init(database: BackendDatabase, clients: RateLimit) throws {
    self.database = database
    sessions = try AdminSessions(database: database, clients: clients)
  }

  func routes() -> [Route] {
    let (api, own): (String, Operation) = ("\(Self.base)/api", Operation("The page's own."))
    let (devices, approvals, lists) = (
      DeviceViews(database: database), ApprovalViews(database: database), ListViews(database: database)
    )
    let takings = TakingsViews(database: database)
    let list: @Sendable (String) -> AdminScope.Target = { _ in .list }
    let views: [View] = [
      ("summary", list, devices.summary), ("devices", list, devices.list),
      ("devices/*", { .device($0) }, devices.one),
      ("payments", list, approvals.payments), ("receipts", list, approvals.receipts),
      ("approvals/*", { .approval($0) }, approvals.one),
      ("approvals/*/receipt", { .approval($0) }, approvals.download),
      ("sites", list, lists.sites), ("people", list, lists.people), ("join-codes", list, lists.joinCodes),
      ("activity", list, lists.activity),
      ("takings", list, takings.list), ("takings/totals", list, takings.totals),
      ("takings/csv", list, takings.export),
    ]
    var routes: [Route] = [
      Route("GET", Self.base, for: .anyone, { try file("index.html", for: $0) }, own),
      Route("GET", "\(Self.base)/*", for: .anyone, { try file($0.parameter, for: $0) }, own),
      Route(
        "POST", "\(api)/session", for: .anyone, sessions.signIn,
        Operation(own.summary, cost: RateLimit.passwordCost)),
      Route("POST", "\(api)/session/passkey", for: .anyone, sessions.signInWithPasskey, own),
      Route("GET", "\(api)/session", for: .adminSession, handler(sessions.show), own),
      Route("DELETE", "\(api)/session", for: .adminSession, .writing(sessions.signOut), own),
      Route("GET", "\(api)/passkeys", for: .adminSession, .reading(sessions.passkeys.list), own),
      Route("POST", "\(api)/passkey/begin", for: .adminSession, .reading(sessions.passkeys.begin), own),
      Route("POST", "\(api)/passkey/add", for: .adminSession, .writing(sessions.passkeys.add), own),
      Route("POST", "\(api)/passkey/remove", for: .adminSession, .writing(sessions.passkeys.remove), own),
    ]
    for view in views {
      let handle = handler { [database] call, caller in
        let scope = AdminScope(of: caller.administrator)
        try database.snapshot { _ = try scope.admit(view.target(call.parameter), in: $0) }
        return try view.show(call, scope)
      }
      routes.append(Route("GET", "\(api)/\(view.path)", for: .administrator, handle, own))
    }
    for action in PageAction.all {
      let handle = handler { [database] in try action.perform($0, by: $1.administrator, in: database) }
      routes.append(
        Route("POST", "\(api)/\(action.command.replacing(" ", with: "/"))", for: .administrator, handle, own))
    }
    return routes
  }

  private func file(_ name: String, for call: Call) throws -> Response {
    try database.snapshot(AdminSessions.requirePageIsOn)
    guard let type = mediaType(ofFile: name),
      let text = admin_page_file(name)
    else { throw Refusal(.notFound, "There is nothing at \(call.request.path.quoted).") }
    return Response(
      status: 200, headers: Self.headers.merging(["Content-Type": type]) { $1 },
      body: Bytes(String(cString: text).utf8))
  }

  /// Keeps the session alive, and shows the administrator the error messages that a command would have printed.
  private func handler(_ handle: @escaping @Sendable (Call, SignedInAdministrator) throws -> Response)
    -> Route.Handler<SignedInAdministrator>
  {
    .inSteps { call, signedIn in
      do {
        try sessions.noteUse(of: signedIn.caller.session, at: call.now)
        return try handle(call, signedIn.caller)
      } catch let error as ThumblatchError {
        switch error.code {
        case .invalidRequest, .tooLarge: throw Refusal(.invalidRequest, error.message)
        case .notFound: throw Refusal(.notFound, error.message)
        case .alreadyExists, .deviceRevoked: throw Refusal(.conflict, error.message)
        case .notPermitted: throw Refusal(.forbidden, error.message)
        default: throw error
        }
      }
    }
  }
}

extension Search {
  init(_ call: Call, in scope: AdminScope, filters: [String] = []) throws(ThumblatchError) {
    let query: [String: String] = call.request.query
    self.init(
      scope: scope, text: query["search"]?.trimmed ?? "", filter: query["filter"] ?? "",
      device: query["device"] ?? "",
      site: query["site"] ?? "", after: query["after"] ?? "")
    guard text.utf8.count <= Limits.nameCharacters * 4 else {
      throw ThumblatchError(.tooLarge, "The search is longer than any name.")
    }
    guard filter.isEmpty || filters.contains(filter) else {
      throw ThumblatchError(.invalidRequest, "This list has no filter \(filter.quoted).")
    }
  }
}
