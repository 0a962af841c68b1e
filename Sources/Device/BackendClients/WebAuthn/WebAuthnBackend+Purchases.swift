import BackendWire
import HTTP
import ThumblatchModel

/// An entry of an account's history. The texts are the server's, and have not been checked.
public struct Purchase: Sendable {
  public let id: String?
  public let status: String?
  public let payee: String?
  public let time: String?
}

extension WebAuthnBackend {
  /// An entry's members that are strings or numbers.
  private typealias Entry = [String: StringOrNumber]

  /// The account's newest hundred purchases, less those whose amount or payee is not this payment's.
  public func purchases(like payment: Payment, access: Secret) async throws -> [Purchase] {
    var request: HTTPRequest = try connection.request(.get, .purchases, access: access)
    request.url += (request.url.contains("?") ? "&" : "?") + "page=1&limit=100"
    let entries: [Entry] = try await connection.ask(request, access: access, mayBeLong: true).reading {
      Array(try $0.list(named: "purchases").prefix(100))
    }
    return entries.compactMap { entry in
      func member(_ names: String...) -> String? { names.lazy.compactMap { entry[$0]?.text }.first }
      let payee: String? = member(settings.payeeMember)
      // What the server leaves out cannot rule a purchase out.
      guard member("amount").flatMap(Double.init).map({ $0 == Double(payment.money.decimal) }) != false,
        payee == nil || payee == payment.payee
      else { return nil }
      return Purchase(
        id: member("transactionId", "id"), status: member("status"), payee: payee,
        time: member("createdAt", "created_at"))
    }
  }
}
