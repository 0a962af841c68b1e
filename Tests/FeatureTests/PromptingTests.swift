import EventLoop
import Prompting
import Testing
import ThumblatchAPI
import ThumblatchModel
import Vault

@ServiceActor
struct PromptingTests {
  @Test func aWrongPINIsCountedInTheVaultAndTheRightOneUnlocks() async throws {
    let device = try await Device()
    let ana = try device.vault.catalog().id(named: "ana")
    #expect(try await device.failure(of: Unlock(name: "ana"), pinOf: "mia") == .wrongPIN)
    #expect(try device.vault.catalog().counters[.pin(ana)]?.misses == 1)
    #expect(device.runner.current.sessionOperator != ana)
    try await device.unlock("ana")
    #expect(device.runner.current.sessionOperator == ana)
  }

  @Test func aLockVoidsAGrantThatWasGivenBeforeIt() async throws {
    let device = try await Device()
    let ana = try device.vault.catalog().id(named: "ana")
    let grant = try await device.authorize(.administer(.remove(ana), askOperator: false))
    try await device.call(Lock())
    var code: ErrorCode?
    do { _ = try await device.vault.staff.apply(grant, .none) } catch { code = error.code }
    #expect(code == .locked)
    #expect(try device.vault.catalog().operators[ana] != nil)
  }

  @Test func aSerialTaskWaitsForTheOneBeforeIt() async {
    let (tasks, release) = (SerialTasks(), Promise<Void>())
    var ended: [Int] = []
    tasks.add {
      await release.value()
      ended.append(1)
    }
    tasks.add { ended.append(2) }
    ServiceActor.spawn { release.resolve(()) }
    await tasks.finish()
    #expect(ended == [1, 2])
  }
}
