import Foundation
import TestSupport
import Testing

@testable import Matcher

@Suite struct GalleryTests {
  static let crowd = (0..<120).map { (owner: $0, mosaic: Skin(UInt64($0)).mosaic) }

  @Test func findsEachOwnerInACrowdAndNoStranger() {
    let gallery = Gallery(Self.crowd)
    for person in 0..<120 {
      #expect(gallery.identify(Skin(UInt64(person)).touch(6)) == .match(person))
      #expect(gallery.identify(Skin(UInt64(1000 + person)).touch(6)) == .miss)
    }
  }

  @Test(arguments: [0.75, 1, 1.14], [0.0, 45, 180])
  func anyResolutionAndAnyRotationMatch(scale: Double, degrees: Double) throws {
    let mosaic = try #require(Assembly((1...5).map { Touch(Skin(1).minutiae($0, scale: scale)) }).mosaic)
    let gallery = Gallery([(0, mosaic)])
    #expect(gallery.identify(Touch(Skin(1).minutiae(6, degrees: degrees, scale: scale))) == .match(0))
    #expect(gallery.identify(Touch(Skin(2).minutiae(6, degrees: degrees, scale: scale))) == .miss)
  }

  @Test func aTouchThatIsGoodEnoughForANameIsNotForACrowd() throws {
    let (finger, others) = (Skin(500).mosaic, Self.crowd.map { (owner: 1 + $0.owner, mosaic: $0.mosaic) })
    let weak = try #require(
      (6..<3000).lazy.map {
        Touch(
          Skin(500).minutiae($0, window: 150).prefix(8 + Int($0 % 6))
            + Skin(5000 + $0).minutiae(1, window: 150))
      }.first {
        Probe($0).map.isUsable
          && (Threshold.named..<Threshold.search(among: 121)).contains(finger.score(Probe($0)))
      })
    #expect(Gallery([(0, finger)] + others.prefix(9)).identify(weak) == .match(0))
    #expect(Gallery([(0, finger)] + others).rank(Probe(weak)).first?.position == 0)
    #expect(Gallery([(0, finger)] + others).identify(weak) == .miss)
  }

  @Test func theBestFingerWinsUnlessItsRivalIsClose() throws {
    let (skin, touch) = (Skin(1), Skin(1).touch(20))
    let corner = try #require(Assembly((1...5).map { Touch(skin.minutiae($0, window: 170)) }).mosaic)
    let again = try #require(Assembly((6...10).map(skin.touch)).mosaic)
    #expect(Gallery([("part", corner)]).identify(touch) == .match(0))
    #expect(Gallery([("part", corner), ("whole", skin.mosaic)]).identify(touch) == .match(1))
    #expect(Gallery([("ana", again), ("bo", skin.mosaic)]).identify(touch) == .miss)
    #expect(Gallery([("ana", again), ("ana", skin.mosaic)]).identify(touch) != .miss)
  }

  @Test func aTouchThatCouldMatchNothingGetsAdvice() {
    let gallery = Gallery([(0, Skin(1).mosaic)])
    let patch = Skin(1).minutiae(6, window: 80)
    #expect(gallery.identify(Touch(patch, imageSize: (500, 500))) == .retry(.pressMore))
    #expect(gallery.identify(Touch(patch, imageSize: (1200, 500))) == .retry(.centerFinger))
    #expect(gallery.identify(Touch(Skin(1, minutiae: 4).minutiae(6))) == .retry(.wipeFinger))
    #expect(gallery.identify(Touch([])) == .retry(.pressMore))
  }

  @Test func aFingerThatIsThereTwiceIsFound() throws {
    let touches = (6...10).map(Skin(7).touch)
    #expect(Gallery(Self.crowd).duplicate(of: touches) == 7)
    #expect(Gallery(Self.crowd).duplicate(of: Skin(999).enrolling) == nil)
    let again = try #require(Assembly(touches).mosaic)
    #expect(Gallery(Self.crowd + [(500, again)]).twins(ofFingerAt: 120, touches: touches) == [7])
    #expect(Gallery(Self.crowd).twins(ofFingerAt: 7, touches: Skin(7).enrolling) == [])
  }

  /// fprintd's files can hold any numbers.
  @Test(arguments: 0..<200) func noMinutiaeTrapOrMatch(seed: UInt64) {
    var random = SeededGenerator(seed: seed)
    let ranges: [ClosedRange<Int32>] = [0...0, 0...3, 0...40, 0...400, -20_000...20_000, .min ... .max]
    let (across, up, angles) = (random.pick(ranges), random.pick(ranges), random.pick(ranges))
    let touches = (0..<random.pick([0, 1, 5, 20])).map { _ in
      Touch(
        (0..<random.pick([0, 1, 2, 3, 30, 250])).map { _ in
          Minutia(
            x: .random(in: across, using: &random), y: .random(in: up, using: &random),
            degrees: .random(in: angles, using: &random))
        })
    }
    let (assembly, gallery) = (Assembly(touches), Gallery([(0, Self.crowd[0].mosaic)]))
    #expect((0...100).contains(assembly.quality.percent))
    #expect(assembly.mosaic?.score(Probe(Skin(0).touch(6))) ?? 0 < Threshold.named)
    for touch in touches.prefix(3) {
      #expect(gallery.identify(touch) != .match(0))
      #expect(assembly.mosaic?.score(Probe(touch)).isFinite != false)
    }
  }
}
