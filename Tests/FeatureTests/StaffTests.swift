import EventLoop
import Foundation
import Staff
import Testing
import ThumblatchAPI
import ThumblatchModel
import Vault

@ServiceActor
struct StaffTests {
  private let device: Device
  /// Whose fingers were about to change, and their epoch at that moment.
  private let announced = Promise<(OperatorID, Int?)>()

  init() async throws {
    device = try await Device()
    let staff = try Staff(
      vault: device.vault.staff, runner: device.runner, scanner: device.scanner, settings: device.settings
    ) { [announced, vault = device.vault] in
      announced.resolve(($0, try? vault.catalog().operators[$0]?.setEpoch))
    }
    device.serve(staff.routes)
  }

  private func names() async throws -> [String] {
    try await device.call(ListOperators()).operators.map(\.name)
  }

  @Test func onlyATechnicianRemovesAnOperatorAndNeverTheLastTechnician() async throws {
    #expect(try await device.failure(of: RemoveOperator(name: "tess")) == .notPermitted)
    try await device.call(RemoveOperator(name: "ana"))
    try await device.unlock("mia")
    #expect(try await device.failure(of: RemoveOperator(name: "mia")) == .notPermitted)
    #expect(try await names() == ["mia", "tess"])
  }

  @Test func anImportWithOneBadRowAddsNobody() async throws {
    let good = "name,role\nbo,operator\n"
    #expect(
      try await device.failure(of: ImportOperators(roster: Data((good + "cy,king\n").utf8)))
        == .invalidRequest)
    #expect(try await names() == ["ana", "mia", "tess"])
    let report = try await device.call(ImportOperators(roster: Data(good.utf8)))
    #expect(report.operators.map { $0.temporaryPin?.count } == [8])
    #expect(try await names() == ["ana", "bo", "mia", "tess"])
  }

  @Test func aChangeOfFingersIsAnnouncedBeforeItIsCommitted() async throws {
    let ana = try device.vault.catalog().id(named: "ana")
    _ = try await device.vault.staff.apply(
      device.authorize(.administer(.enroll(ana, .rightIndex), askOperator: false)),
      .prints([Secret(text: "print")], Sensor(driver: "virtual", device: "0"), .local, isPortable: false))
    #expect(try await device.call(WithdrawConsent(name: "ana")).fingers == [])
    #expect(announced.resolved?.0 == ana)
    #expect(announced.resolved?.1 == 1)
    #expect(try device.vault.catalog().operators[ana]?.setEpoch == 2)
  }
}
