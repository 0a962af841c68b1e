import Testing
import ThumblatchModel

@testable import BackendServer

struct LoginTests {
  let fleet: Fixture

  init() throws { fleet = try Fixture() }

  private func exchange(_ tokens: TokenIssuer.Tokens) throws -> TokenIssuer.Tokens? {
    try fleet.database.transaction { try fleet.issuer.exchange(tokens.refresh, in: $0, at: .now) }
  }

  @Test func aRefreshTokenLastsUntilItsSuccessorIsUsedAndThenEndsTheLogin() throws {
    let first = try fleet.signIn()
    #expect(try exchange(first) != nil)
    let second = try #require(try exchange(first))
    let third = try #require(try exchange(second))
    #expect(try exchange(first) == nil)
    #expect(try exchange(third) == nil)
  }

  @Test func aLeaverIsSignedOutAndCannotSignIn() throws {
    let (roster, tokens) = (RosterAdministration(fleet.database), try fleet.signIn())
    _ = try roster.addPerson("Ana Lima", role: .operator, account: "ana")
    #expect(try roster.markLeft("ana lima").logins == 1)
    #expect(try exchange(tokens) == nil)
    #expect(try refusal { try fleet.signIn() } == .accountDisabled)

    _ = try roster.addPerson("Ana Souza", role: .operator, account: "ana")
    #expect(try refusal { try fleet.signIn() } == nil)
    #expect(try DeviceAdministration(fleet.database).keys(of: "ana").map { $0.revoked != nil } == [true])
  }

  @Test func afterTenFailuresEachWaitDoubles() throws {
    let start = Moment.now
    func attempt(_ name: String, after seconds: Int) throws -> Refusal.Code? {
      try refusal {
        try fleet.database.transaction {
          try Throttle(passwordOf: name).countAttempt(in: $0, at: start + .seconds(seconds))
        }
      }
    }
    for _ in 0..<10 { #expect(try attempt("ana", after: 0) == nil) }
    #expect(try attempt("bo", after: 0) == nil)
    #expect(
      try [29, 30, 89, 90].map { try attempt("ANA", after: $0) } == [
        .tooManyAttempts, nil, .tooManyAttempts, nil,
      ])
  }

  @Test func aNonceIsSpentOnceAndInTime() throws {
    let (nonces, now) = (try Nonces(database: fleet.database), Moment.now)
    func spend(_ nonce: String, after seconds: Int) throws -> Refusal.Code? {
      try refusal {
        try fleet.database.transaction { try nonces.spend(nonce, in: $0, at: now + .seconds(seconds)) }
      }
    }
    let nonce = nonces.make(at: now)
    #expect(
      try [300, 299, 299].map { try spend(nonce, after: $0) } == [.invalidChallenge, nil, .invalidChallenge])
    #expect(try spend("made up", after: 0) == .invalidChallenge)
  }
}
