import FingerSimulator
import Glibc
import Posix
import TestSupport
import Testing

@Suite struct SimulatorTests {
  @Test func aNameGivesOneFingerInAnyCase() {
    let image = SyntheticFinger(name: "Zoë").impression(1)
    #expect(image == SyntheticFinger(name: "ZOË").impression(1))
    #expect(image != SyntheticFinger(name: "Zoë").impression(2))
    #expect(image != SyntheticFinger(name: "Zoe").impression(1))
  }

  @Test func sendingFailsCleanly() throws {
    let folder = try TemporaryFolder()
    let path = folder.path + "/reader"
    #expect(throws: SystemError.self) { try VirtualImageReader(socket: path) }

    let listener = try UnixSocket.listen(at: path, mode: 0o600)
    let sensor = try VirtualImageReader(socket: path)
    let misshapen = FingerImage(width: 2, height: 2, pixels: [0])
    #expect(#expect(throws: SystemError.self) { try sensor.send(misshapen) }?.code == EINVAL)
    _ = try UnixSocket.accept(from: listener)
    #expect(#expect(throws: SystemError.self) { try sensor.send(.blank) }?.code == EPIPE)
  }
}
