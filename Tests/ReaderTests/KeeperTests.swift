import EventLoop
import Testing

@testable import Reader

@Test func aFloodOfNewsAboutReadersQueuesOneTurn() async {
  let turns: Task<(flood: Int, inAll: Int), Never> = ReaderActor.spawn {
    let keeper = Keeper(choice: ReaderChoice(allowVirtual: false, wanted: nil)) { _ in }
    var turns: Set<Task<Void, Never>> = []
    for _ in 0..<1000 { turns.insert(keeper.connectInTurn()) }
    let flood: Int = turns.count
    await keeper.connectInTurn().value
    turns.insert(keeper.connectInTurn())
    return (flood, turns.count)
  }
  let (flood, inAll): (Int, Int) = await turns.value
  #expect(flood == 1 && inAll == 2)
}
