import HTTPServer
import Testing
import ThumblatchModel

@testable import BackendServer

struct RouteTests {
  let fleet: Fixture

  init() throws { fleet = try Fixture() }

  /// Calls a route with each kind of handler, and returns their refusals.
  private func refusals<Caller>(by authentication: Authentication<Caller>, of token: Secret?) throws
    -> Set<Refusal.Code?>
  {
    let handle: @Sendable (Call, Caller, Store) throws -> Response = { _, _, _ in try .ok("") }
    let handlers: [Route.Handler<Caller>] = [
      .reading(handle), .writing(handle), .pushing(handle),
      .writingAfter { call in { try handle(call, $0, $1) } },
      .inSteps { _, _ in try .ok("") },
    ]
    return Set(
      try handlers.map { handler in
        let route = Route("GET", "/", for: authentication, handler, Operation(""))
        return try refusal { try route.answer(call(token: token), fleet.database) }
      })
  }

  @Test func aHandlerRunsOnlyForTheCallerThatItsRouteNames() throws {
    let (tokens, deviceToken) = (try fleet.signIn(), Secret.newToken())
    try fleet.database.transaction {
      try $0.devices.addToken(
        deviceToken.hashed, of: fleet.device, branch: nil, expires: .now + .seconds(3600))
    }
    for stranger in [nil, .newToken(), tokens.refresh, deviceToken] {
      #expect(try refusals(by: .login, of: stranger) == [.tokenInvalid])
    }
    #expect(try refusals(by: .login, of: fleet.signIn(at: .now + .seconds(-901)).access) == [.tokenExpired])
    #expect(try refusals(by: .passwordLogin, of: tokens.access) == [nil])
    #expect(try refusals(by: .keyLogin, of: tokens.access) == [.forbidden])
    #expect(try refusals(by: .device, of: tokens.access) == [.tokenInvalid])
    #expect(try refusals(by: .device, of: deviceToken) == [nil])
    #expect(try refusals(by: .joinedDevice, of: deviceToken) == [.deviceNotJoined])
    try fleet.database.transaction {
      try $0.devices.markJoined(fleet.device, to: $0.site(named: nil, at: .now), at: .now)
    }
    #expect(try refusals(by: .joinedDevice, of: deviceToken) == [nil])
  }

  @Test func onlyAKnownCallerLearnsWhatIsWrongWithTheirRequest() throws {
    let route = Route(
      "GET", "/", for: .login, .writingAfter { _ in throw Refusal(.invalidRequest, "") }, Operation(""))
    #expect(try refusal { try route.answer(call(token: nil), fleet.database) } == .tokenInvalid)
    #expect(
      try refusal { try route.answer(call(token: fleet.signIn().access), fleet.database) } == .invalidRequest)
  }

  @Test func aLaterStepSeesTheCallerAsTheyAreNow() throws {
    let payer = try Authenticated(call(token: fleet.signIn().access), by: .login, in: fleet.database)
    _ = try AccountAdministration(fleet.database).credit("ana", amount: "5")
    #expect(try payer.transaction { login, _ in login.account.balance.decimal } == "105.00")
    _ = try DeviceAdministration(fleet.database).signOut("ana", on: nil)
    #expect(try refusal { try payer.transaction { _, _ in } } == .tokenInvalid)
  }
}
