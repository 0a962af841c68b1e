import Accounts
import BackendServer
import EventLoop
import HTTPServer
import TestSupport
import ThumblatchAPI
import ThumblatchModel

/// A device in ana's session, and a backend in this process at which her account has 100.00 EUR.
@ServiceActor
final class Shop {
  let device: Device
  let accounts: Accounts
  let database: BackendDatabase
  let login = Login(user: "ana@example.com", password: "ana's password")
  private let server: BackendServer
  private let folder: TemporaryFolder

  /// `lines` are added to the device's `[backend main]`.
  init(_ lines: String = "") async throws {
    folder = try TemporaryFolder()
    database = try BackendDatabase(at: folder.path + "/backend.db", create: true)
    try AccountAdministration(database).add(
      Account(
        name: "ana@example.com", password: Secret(text: "ana's password"),
        balance: Money(parsing: "100", currency: Currency("EUR"))))
    server = try BackendServer(
      database: database,
      settings: ServerSettings(
        listen: "127.0.0.1:0", rpID: "localhost", origin: nil, accessTokenLifetime: .seconds(900),
        signedForm: .utf8,
        otherHosts: [], push: PushSettings(bases: [], token: nil, keepalive: .seconds(45), mostStreams: "1"),
        rateLimit: RateLimit(perMinute: "0", header: nil)))
    device = try await Device(
      configuration: "[backend main]\ndialect = webauthn\nurl = \(server.url)\nrp_id = localhost\n\(lines)")
    accounts = Accounts(
      vault: device.vault.logins, signer: device.vault.deviceSigner, runner: device.runner,
      events: device.events,
      settings: device.settings)
    device.runner.onSessionEnd = accounts.sessionEnded
    try await device.unlock("ana")
  }

  var balance: String? {
    get throws { try AccountAdministration(database).accounts().first?.balance.decimal }
  }

  func signIn(with hooks: SignInHooks = SignInHooks()) async throws {
    device.serve(accounts.routes(with: hooks))
    try await device.call(login, pinOf: "ana")
  }

  func close() { server.stop() }
}
