import Accounts
import EventLoop
import Testing
import ThumblatchAPI
import ThumblatchModel

@ServiceActor
struct AccountsTests {
  @Test func aLoginServesOnlyItsOperatorAndEndsWithLogout() async throws {
    let shop = try await Shop()
    defer { shop.close() }
    try await shop.signIn()
    let first = try await shop.device.call(GetToken()).data
    #expect(try await shop.device.call(GetToken()).data == first)
    try await shop.device.unlock("mia")
    #expect(try await shop.device.failure(of: GetToken()) == .signInRequired)
    try await shop.device.unlock("ana")
    // The access token ended with the session, so this one comes from the stored refresh token.
    #expect(try await shop.device.call(GetToken()).data != first)
    try await shop.device.call(Logout())
    #expect(try await shop.device.failure(of: GetToken()) == .signInRequired)
  }

  @Test func theHooksRunBeforeAndAfterTheLoginIsStored() async throws {
    let shop = try await Shop()
    defer { shop.close() }
    let ana = try shop.device.vault.catalog().id(named: "ana")
    func itemCount() -> Int? { try? shop.device.vault.catalog().items(of: .operator(ana)).count }
    var counts: [Int?] = []
    var hooks = SignInHooks()
    hooks.willStoreLogin = { _ in counts.append(itemCount()) }
    hooks.signedIn = { _ in
      counts.append(itemCount())
      return "Take care."
    }
    shop.device.serve(shop.accounts.routes(with: hooks))
    let account = try await shop.device.call(shop.login, pinOf: "ana")
    // The two are the login and its approval key.
    #expect(counts == [0, 2])
    #expect(account.warning == "Take care.")
  }
}
