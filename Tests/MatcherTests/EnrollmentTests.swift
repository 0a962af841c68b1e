import Matcher
import Testing

@Suite struct EnrollmentTests {
  let own = Skin(1)
  let other = Skin(2)
  var patch: Touch { Touch(own.minutiae(9, window: 80)) }

  /// Each step in a word or a number.
  func steps(_ touches: [Touch]) -> [String] {
    var enrollment = Enrollment()
    return touches.map { touch in
      switch enrollment.add(touch) {
      case .taken(let done, _): "\(done)"
      case .retry(let reason): reason.rawValue
      case .finished(let kept, _, _): "keep \(kept)"
      case .unreadable: "unreadable"
      }
    }
  }

  @Test(arguments: 0..<5) func aStrayTouchIsNotKeptWhereverItComes(position: Int) {
    var touches = own.enrolling
    touches.insert(other.touch(1), at: position)
    var expected = ["1", "2", "3", "4", "keep \((0...5).filter { $0 != position })"]
    expected.insert("different_finger", at: max(position, 1))
    #expect(steps(touches) == expected)
  }

  @Test func fiveDifferentFingersNeverEnroll() {
    #expect(
      steps((1...6).map { Skin($0).touch(1) }) == ["1"] + Array(repeating: "different_finger", count: 4) + [
        "unreadable"
      ])
  }

  @Test func poorTouchesAreAskedForAgainAndSeveralEndIt() {
    #expect(steps([patch] + own.enrolling) == ["press_more", "1", "2", "3", "4", "keep [1, 2, 3, 4, 5]"])
    #expect(steps(Array(repeating: patch, count: 5)).suffix(2) == ["press_more", "unreadable"])
    let slow = own.enrolling.prefix(3).flatMap { [$0, patch, patch, patch] } + [own.touch(4), patch]
    #expect(steps(slow).suffix(3) == ["press_more", "4", "unreadable"])
  }

  @Test func aFingerThatDoesNotMoveEnrolls() {
    #expect(steps(Array(repeating: own.touch(1), count: 5)).last == "keep [0, 1, 2, 3, 4]")
  }

  @Test(arguments: [10, 45, 130]) func whatStaysOnTheSensorIsNobodysFinger(marks: Int) throws {
    let dirt = Skin(99, minutiae: marks).minutiae(1)
    func dirty(_ skin: Skin, _ number: UInt64) -> Touch { Touch(skin.minutiae(number) + dirt) }
    let gallery = Gallery([(0, try #require(Assembly((1...5).map { dirty(own, $0) }).mosaic))])
    #expect(gallery.identify(dirty(own, 6)) == .match(0))
    #expect(gallery.identify(dirty(other, 6)) == .miss && gallery.identify(Touch(dirt)) == .miss)
    #expect(steps((1...8).map { dirty(Skin($0), 1) }).contains("unreadable"))
  }

  @Test func storedTouchesAreJudgedByTheirMajority() throws {
    let mixed = Assembly([other.touch(1)] + own.enrolling.prefix(4))
    let gallery = Gallery([(0, try #require(mixed.mosaic))])
    #expect(mixed.flaw == .mixed && mixed.members.sorted() == [1, 2, 3, 4])
    #expect(gallery.identify(own.touch(6)) == .match(0) && gallery.identify(other.touch(1)) == .miss)

    let tied = Assembly(own.enrolling.prefix(2) + other.enrolling.prefix(2) + [Skin(3).touch(1)])
    #expect(tied.flaw == .mixed && tied.mosaic == nil)
    #expect(Assembly([patch, patch]).flaw == .unusable && Assembly([]).flaw == .unusable)
    let helped = Assembly([patch, patch, other.touch(1), patch, patch])
    #expect(helped.flaw == .unusable && helped.mosaic == nil)
    #expect(Assembly(own.enrolling.prefix(4) + [patch]).flaw == nil)
  }

  @Test func aSmallerTouchHasALowerQuality() {
    let small = Assembly((1...5).map { Touch(own.minutiae($0, window: 170)) })
    #expect((1..<Assembly(own.enrolling).quality.percent).contains(small.quality.percent))
  }
}
