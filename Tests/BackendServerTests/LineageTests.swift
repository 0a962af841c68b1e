import Testing

@testable import BackendServer

struct LineageTests {
  /// Each session is a run, or a run and the one before it with a `<` between them. Returns the clones' newest runs.
  private func clones(after sessions: String) -> [String] {
    var lineage = Lineage(branches: [])
    for (time, session) in sessions.split(separator: " ").enumerated() {
      let runs: [String] = session.split(separator: "<").map(String.init)
      let now = Moment(unixMilliseconds: Int64(time))
      #expect(lineage.admit(run: runs[0], after: runs.dropFirst().first, asked: now, at: now) != nil)
    }
    return lineage.branches.filter(\.isClone).map(\.run)
  }

  @Test(
    arguments: [
      // Restarts, and a disk that is put back twice.
      ("a b<a b c<b", []), ("a b<a c<a d<c e<a", []),
      // A copy, with the original still running or started again. Restarting does not clear it.
      ("a b<a x<a b", ["x"]), ("a b<a x<a c<b y<x", ["y"]),
      // The image was taken from a running device, and the copy was the first to speak.
      ("a x<a a", ["x"]),
      // A clone cannot make a clone of the original, whose disk is put back.
      ("a b<a x<a b c<a x", ["x"]),
    ] as [(String, [String])])
  func onlyABranchThatRunsBesideAnOlderOneIsAClone(sessions: String, expected: [String]) {
    #expect(clones(after: sessions) == expected)
  }

  @Test func aLateRequestOfARunThatHasEndedIsNoSignOfLife() {
    func time(_ count: Int64) -> Moment { Moment(unixMilliseconds: count) }
    var lineage = Lineage(branches: [])
    _ = lineage.admit(run: "a", after: nil, asked: time(0), at: time(0))
    _ = lineage.admit(run: "b", after: "a", asked: time(2), at: time(2))
    #expect(lineage.admit(run: "a", after: nil, asked: time(1), at: time(3)) == nil)
    _ = lineage.admit(run: "c", after: "a", asked: time(5), at: time(5))
    _ = lineage.admit(run: "b", after: "a", asked: time(4), at: time(6))
    #expect(lineage.branches.map(\.isClone) == [false, false])
  }
}
