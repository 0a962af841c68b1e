import EventLoop
import Foundation
import Gatekeeper
import Items
import Testing
import ThumblatchAPI
import ThumblatchModel

@ServiceActor
struct ItemsTests {
  private let device: Device
  private let value = Data("4711".utf8)

  init() async throws {
    device = try await Device()
    device.serve(
      try Items(
        vault: device.vault.items, runner: device.runner, events: device.events, settings: device.settings
      ).routes)
    try await device.unlock("ana")
  }

  @Test func aSecretOpensOnlyForItsOperatorAndItsApp() async throws {
    try await device.call(PutSecret(name: "safe", proof: .fingerOrPIN, data: value), as: Device.app)
    let get = GetSecret(name: "safe")
    #expect(try await device.call(get, pinOf: "ana", as: Device.app).data == value)
    #expect(
      try await device.failure(of: get, pinOf: "ana", as: Caller(user: 1001, standing: .app)) == .notFound)
    try await device.unlock("mia")
    #expect(try await device.failure(of: get, pinOf: "mia", as: Device.app) == .notFound)
    try await device.call(Lock())
    #expect(try await device.failure(of: get, pinOf: "ana", as: Device.app) == .locked)
  }

  @Test func replacingASecretKeepsTheRulesThatAreNotGivenAgain() async throws {
    try await device.call(PutSecret(name: "safe", proof: .pin, data: value))
    #expect(try await device.call(PutSecret(name: "safe", data: Data([1]))).proof == .pin)
  }

  @Test func aSignatureVerifiesAfterARotationUntilItsVersionIsRetired() async throws {
    try await device.call(CreateKey(name: "till", proof: .fingerOrPIN))
    let signature = try await device.call(Sign(name: "till", data: value), pinOf: "ana").data
    let verify = VerifySignature(name: "till", data: value, signature: signature)
    #expect(try await device.call(RotateKey(name: "till")).version == 2)
    #expect(try await device.call(verify).version == 1)
    try await device.call(RetireKey(name: "till"))
    #expect(try await device.failure(of: verify) == .badSignature)
  }
}
