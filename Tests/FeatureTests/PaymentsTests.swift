import EventLoop
import Payments
import Testing
import ThumblatchAPI
import ThumblatchModel

@ServiceActor
struct PaymentsTests {
  private func open(_ lines: String = "") async throws -> Shop {
    let shop = try await Shop(lines)
    shop.device.serve(Payments(shop.accounts.access(with: shop.device.vault.outbox)).routes)
    try await shop.signIn()
    return shop
  }

  private func payment(_ amount: String) -> Approve {
    Approve(id: "sale-1", amount: amount, currency: "EUR", payee: "+4912345678")
  }

  @Test func anIDIsPaidOnce() async throws {
    let shop = try await open()
    defer { shop.close() }
    let first = try await shop.device.call(payment("30"), pinOf: "ana")
    #expect(first.outcome == .approved)
    #expect(try await shop.device.call(payment("30")).transactionId == first.transactionId)
    #expect(try await shop.device.failure(of: payment("31"), pinOf: "ana") == .alreadyExists)
    #expect(try shop.balance == "70.00")
  }

  @Test func aRefusalIsKeptInTheHistory() async throws {
    let shop = try await open()
    defer { shop.close() }
    #expect(try await shop.device.failure(of: payment("101"), pinOf: "ana") == .declined)
    #expect(try await shop.device.call(GetPayment(id: "sale-1")).outcome == "declined")
    #expect(try await shop.device.failure(of: GetPayment(id: "sale-1"), as: Device.app) == .notFound)
    #expect(try shop.balance == "100.00")
  }

  @Test func aPaymentAboveTheLimitIsNotMadeOnTheOperatorsPIN() async throws {
    let shop = try await open("manager_above = 20 EUR")
    defer { shop.close() }
    #expect(try await shop.device.failure(of: payment("30"), pinOf: "ana") == .nameRequired)
    #expect(try shop.balance == "100.00")
  }
}
