import EventLoop
import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import VarlinkServer
import Vault

/// What a technician can find out without changing anything.
extension Agent {
  var checkRoutes: [Route<Caller>] { [withVault(testReader), withVault(previewChange)] }

  func testReader(_ request: TestReader, _ call: Call) async throws -> ReaderTest {
    _ = try runner.current.technician(for: call.caller)
    // Whoever switched their fingers off is not picked out of a crowd.
    let people: [OperatorID] =
      try request.name.map { [try operatorID($0)] }
      ?? vault.catalog().operators.filter(\.value.fingerUnlock).keys.sorted()
    try checkTestable(people, isSearch: request.name == nil)
    let purpose: String = "Test the reader"
    let allowed: Grant = try await runner.authorize(.testReader, purpose: purpose, for: call)
    let found = Promise<EnrolledFinger?>()
    _ = try await runner.capture(under: allowed, purpose: purpose, for: call) { [self] prompt in
      do throws(ThumblatchError) {
        found.resolve(try await scanner.match(among: people, prompt: prompt))
        return nil
      } catch {
        return error
      }
    }
    let match: EnrolledFinger? = found.resolved ?? nil
    return ReaderTest(recognised: match != nil, name: runner.name(of: match?.operator), finger: match?.finger)
  }

  func previewChange(_ request: PreviewChange, _ call: Call) throws -> ChangePreview {
    _ = try runner.current.technician(for: call.caller)
    let (id, catalog): (OperatorID, Catalog) = (try operatorID(request.name), try vault.catalog())
    let bag: OperatorBag = try catalog.bag(of: id)
    if request.change == .removal { try catalog.check(.remove(id)) }
    let own: [EndedItem] = bag.items.filter { !$0.isDestroyed }.map { item in
      let isKept: Bool =
        switch request.change {
        case .fingers: item.policy.bind != .currentSet
        case .pin: item.kind == .secret || item.kind == .key
        case .removal: false
        }
      return EndedItem(
        kind: item.kind.rawValue, name: item.name, operator: bag.name.description, keptByProof: isKept)
    }
    let changesSet: Bool =
      request.change == .fingers || (request.change == .removal && !bag.templates.isEmpty)
    let shared: [EndedItem] = catalog.items(of: .device)
      .filter { changesSet && !$0.isDestroyed && $0.policy.bind == .currentSet }
      .map { EndedItem(kind: $0.kind.rawValue, name: $0.name, keptByProof: false) }
    return ChangePreview(items: own + shared)
  }

  private func checkTestable(_ people: [OperatorID], isSearch: Bool) throws {
    if case .unavailable(let cause) = scanner.ability { throw ThumblatchError(.readerUnavailable, cause) }
    let catalog: Catalog = try vault.catalog()
    let sensor: Sensor? = scanner.sensor
    let fingers: Int = people.flatMap { catalog.operators[$0]?.templates ?? [] }.count { $0.sensor == sensor }
    guard fingers > 0 else {
      throw ThumblatchError(
        .notEnrolled, "There is no finger to compare with on this reader. Enroll one first.")
    }
    guard !isSearch || fingers <= scanner.searchLimit else {
      throw ThumblatchError(
        .nameRequired,
        "There are too many fingers to search (\(fingers); the limit is \(scanner.searchLimit)). Test one person's."
      )
    }
  }
}
