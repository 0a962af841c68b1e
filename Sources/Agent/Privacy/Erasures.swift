import Audit
import Gatekeeper
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Erasing an operator or an app, with a receipt.
extension Agent {
  func eraseOperator(_ request: EraseOperator, _ call: Call) async throws -> Erasure {
    let (id, name) = try target(request.name)
    _ = try runner.current.technician(for: call.caller)
    try vault.catalog().check(.remove(id))
    let grant: Grant = try await runner.authorize(
      .administer(.remove(id), askOperator: false), purpose: "Erase \(name)", for: call)
    // An entry that is still on its way would arrive with its text.
    await runner.lastWrite?.value
    let erased: Erased = try await vault.eraseOperator(grant)
    return try await finish(erased, ofFingersOf: erased.droppedPrints.isEmpty ? [] : [name])
  }

  func eraseApp(_ request: EraseApp, _ call: Call) async throws -> Erasure {
    let name: String = try request.user.checked(as: "Unix user", limit: Limits.nameCharacters)
    guard let user = Users.id(ofUser: name) else {
      throw ThumblatchError(
        .invalidRequest, "There is no Unix user called \(name.quoted). If it was removed, give its number.")
    }
    let grant: Grant = try await runner.authorize(.maintain(.eraseApp(user)), for: call)
    await runner.lastWrite?.value
    return try await finish(vault.eraseApp(grant, called: name), ofFingersOf: [])
  }

  private func finish(_ erased: Erased, ofFingersOf names: [OperatorName]) async throws -> Erasure {
    for key in erased.keys { runner.send(.itemDeleted(key)) }
    let left: Int = await followUp(onFingersOf: names, dropped: erased.droppedPrints)
    let receipt: ErasureReceipt = try await vault.signReceipt(for: erased, fingersLeftOnReader: left)
    return Erasure(
      receipt: String(decoding: try JSON.encode(receipt, keys: .snakeCase), as: UTF8.self),
      fingersDestroyed: receipt.fingersDestroyed, itemsDestroyed: receipt.itemsDestroyed,
      fingersLeftOnReader: left)
  }
}
