import BackendServer
import EventLoop
import Payments
import Remote
import Testing
import ThumblatchAPI
import ThumblatchModel

@ServiceActor
@Suite(.timeLimit(.minutes(1)))
struct RemoteTests {
  /// The backend knows the device afterwards.
  private func signIn(at shop: Shop) async throws -> Remote {
    let device = shop.device
    let remote = Remote(
      shop.accounts.access(with: device.vault.remote), signer: device.vault.logins.challengeSigner,
      settlement: Payments(shop.accounts.access(with: device.vault.outbox)).settlement,
      scanner: device.scanner,
      settings: device.settings)
    remote.push.update()
    try await shop.signIn(with: remote.push.signInHooks)
    return remote
  }

  @Test func anOrderLocksTheDevice() async throws {
    let shop = try await Shop("orders = yes\npoll = 1s")
    defer { shop.close() }
    let remote = try await signIn(at: shop)
    defer { remote.push.stop() }
    let obeyed = shop.device.next(.order)
    _ = try DeviceAdministration(shop.database).lock(device: shop.device.vault.catalog().deviceID)
    #expect(await obeyed.value { obeyed.resolve(Event(.order)) }.order == "lock")
    #expect(shop.device.runner.current.sessionOperator == nil)
  }

  @Test func anEarlierOrderToSignOutDoesNotEndANewLogin() async throws {
    let shop = try await Shop("orders = yes\npoll = never")
    defer { shop.close() }
    let remote = try await signIn(at: shop)
    defer { remote.push.stop() }
    let obeyed = shop.device.next(.order)
    _ = try DeviceAdministration(shop.database).signOut("ana@example.com", on: nil)
    try await shop.device.call(shop.login, pinOf: "ana")
    #expect(obeyed.resolved?.order == "sign_out")
    #expect(try await shop.device.failure(of: GetToken(refresh: true)) == nil)
  }
}
