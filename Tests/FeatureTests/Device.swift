import Configuration
import EventLoop
import Foundation
import Gatekeeper
import Prompting
import TestSupport
import ThumblatchAPI
import ThumblatchModel
import Vault

@testable import VarlinkServer

/// What every feature builds on: a file-anchored vault in a temporary folder, and a gate with no reader. It has the
/// technician tess, the operator ana and the manager mia. A test adds the routes of the feature that it tries.
@ServiceActor
final class Device {
  nonisolated static let root = Caller(user: 0, standing: .owner)
  nonisolated static let app = Caller(user: 1000, standing: .app)

  let vault: Vault
  let events = EventHub()
  let scanner: Prompting.Scanner
  let runner: GateRunner
  let settings: LiveSettings
  private let folder: TemporaryFolder
  private var routes: [Route<Caller>] = []

  nonisolated static func pin(of name: String) -> String { "\(name)-pin-1" }

  init(configuration: String = "") async throws {
    folder = try TemporaryFolder()
    try configuration.write(toFile: folder.path + "/conf", atomically: false, encoding: .utf8)
    var loaded = try Settings.load(from: folder.path + "/conf")
    loaded.agent.stateDirectory = folder.path + "/state"
    settings = LiveSettings(loaded)
    vault = try Vault(
      Vault.Settings(
        folder: loaded.agent.stateDirectory, anchor: .file, tcti: "swtpm:path=\(folder.path)/none")
    ) {}
    scanner = Scanner(settings: loaded, vault: vault.templates, events: events)
    var rules = Gate.Settings()
    for backend in loaded.backends { rules.managerRules[backend.name] = backend.managerRules }
    runner = try GateRunner(
      settings: rules, vault: vault.proofs, scanner: scanner, events: events,
      integrity: Integrity(vault: vault.readOnly, scanner: scanner, isMemoryLocked: true))
    serve(Sessions(vault: vault.readOnly, runner: runner).routes)
    serve(Verifications(vault: vault.approvals, runner: runner).routes)

    _ = try await vault.maintenance.setUp(
      authorize(.maintain(.setup)), technician: (OperatorName("tess"), Secret(text: Self.pin(of: "tess"))))
    try await unlock("tess")
    for (name, role) in [("ana", Role.operator), ("mia", .manager)] {
      _ = try await vault.staff.apply(
        authorize(.administer(.add(OperatorName(name), role), askOperator: false)),
        .pin(Secret(text: Self.pin(of: name)), isTemporary: false))
    }
  }

  func serve(_ offered: [APIRoute]) { routes += offered.map { $0.served(openVault: {}, ended: {}) } }

  /// Calls a method through its route. `pinOf` names the person whose PIN answers the prompt.
  @discardableResult
  func call<Request: ThumblatchAPI.Method>(
    _ request: Request, pinOf name: String? = nil, as caller: Caller = root
  )
    async throws -> Request.Reply
  {
    guard let route = routes.first(where: { $0.method.methodName == Request.methodName }) else {
      throw ThumblatchError(.internal, "No route is offered for \(Request.methodName).")
    }
    let parameters = Merged(request, PromptOptions(pin: name.map(Self.pin(of:))))
    let message = CallMessage(method: Request.methodName, parameters: parameters, more: false)
    let reply = try await route.run(JSON.encode(message, keys: .snakeCase), [], call(by: caller))
    return try JSON.decode(ReplyMessage<Request.Reply>.self, from: reply, keys: .snakeCase).parameters
  }

  /// The code with which the call fails, or nil if it succeeds.
  func failure(of request: some ThumblatchAPI.Method, pinOf name: String? = nil, as caller: Caller = root)
    async throws
    -> ErrorCode?
  {
    do {
      try await call(request, pinOf: name, as: caller)
      return nil
    } catch let error as ThumblatchError {
      return error.code
    }
  }

  func unlock(_ name: String) async throws { try await call(Unlock(name: name), pinOf: name) }

  func authorize(_ deed: Deed) async throws -> Grant {
    try await runner.authorize(deed, for: call(by: Self.root))
  }

  /// The promise gets the first event of this kind from now on.
  func next(_ kind: Event.Kind) -> Promise<Event> {
    let seen = Promise<Event>()
    events.add(
      watcher: runner.nextCall(), of: Self.root, { if $0.kind == kind { seen.resolve($0) } }, openPrompt: nil)
    return seen
  }

  private func call(by caller: Caller) -> Call {
    Call(caller: caller, options: PromptOptions(), wantsEvents: false) { _ in }
  }
}
