// The matcher, for scripts/bench-accuracy to drive. It reads one command a line, and answers each with one line.
// Touches and fingers are numbered from 0 as they are added.
//
//   touch X Y DEGREES ...   adds a touch, and answers 1 if it is usable and else 0
//   finger TOUCH ...        adds a finger, and answers its flaw, or "none"
//   score FINGER TOUCH ...  answers a score for each touch
//   terms FINGER TOUCH      answers the circumstances, and then each term's kind, share and features
//   enroll TOUCH ...        offers the touches in turn, and answers how many were taken, and then those that are kept
//   gallery FINGER ...      sets the fingers to search among, each of another person
//   identify TOUCH          answers the finger or -1, and the best score
//   duplicate TOUCH ...     answers the finger that an enrollment of these touches would repeat, or -1
//   threshold COUNT         answers the threshold for a search of so many fingers

import Glibc
import Matcher

struct Driver {
  private var touches: [Touch] = []
  private var probes: [Int: Probe] = [:]
  private var mosaics: [Mosaic?] = []
  private var gallery: Gallery<Int> = Gallery([])
  private var searched: [Int] = []

  mutating func obey(_ command: Substring, _ numbers: [Int]) -> [any CustomStringConvertible] {
    switch command {
    case "touch":
      let values: [Int32] = numbers.map(Int32.init)
      let minutiae: [Minutia] = stride(from: 0, to: values.count, by: 3).map {
        Minutia(x: values[$0], y: values[$0 + 1], degrees: values[$0 + 2])
      }
      touches.append(Touch(minutiae))
      return [Gallery<Int>([]).identify(Touch(minutiae)) == .miss ? 1 : 0]
    case "finger":
      let assembly = Assembly(numbers.map { touches[$0] })
      mosaics.append(assembly.mosaic)
      return [assembly.flaw?.rawValue ?? "none"]
    case "score":
      return numbers.dropFirst().map { mosaics[numbers[0]]?.score(probe($0)) ?? Comparison.lowestScore }
    case "terms":
      guard let mosaic = mosaics[numbers[0]], let comparison = Comparison(probe(numbers[1]), mosaic) else {
        return []
      }
      let terms: [Float] = comparison.terms.flatMap {
        [Float($0.kind.rawValue), $0.share] + $0.features.values
      }
      return (comparison.circumstances.values + terms).map { Int($0 * 1000) }
    case "enroll":
      var enrollment = Enrollment()
      for (position, number) in numbers.enumerated() {
        switch enrollment.add(touches[number]) {
        case .finished(let kept, _, _): return [position + 1] + kept.map { numbers[$0] }
        case .unreadable: return [position + 1]
        case .taken, .retry: continue
        }
      }
      return [numbers.count]
    case "gallery":
      searched = numbers.filter { mosaics[$0] != nil }
      gallery = Gallery(searched.compactMap { number in mosaics[number].map { (number, $0) } })
      return [searched.count]
    case "identify":
      let verdict: Gallery<Int>.Verdict = gallery.identify(touches[numbers[0]])
      let finger: Int = if case .match(let position) = verdict { searched[position] } else { -1 }
      let best: Float = gallery.rank(probe(numbers[0])).first?.score ?? Comparison.lowestScore
      return [finger, best]
    case "duplicate":
      return [gallery.duplicate(of: numbers.map { touches[$0] }).map { searched[$0] } ?? -1]
    case "threshold":
      return [Threshold.search(among: numbers[0])]
    default: fatalError("\(command) is no command.")
    }
  }

  /// A set's probes are used again and again, but those of all the sets would not fit in memory.
  private mutating func probe(_ number: Int) -> Probe {
    if let known = probes[number] { return known }
    if probes.count > 1000 { probes = [:] }
    let made = Probe(touches[number])
    probes[number] = made
    return made
  }
}

extension SIMD {
  var values: [Scalar] { indices.map { self[$0] } }
}

var driver: Driver = Driver()
while let words = readLine()?.split(separator: " "), let command = words.first {
  print(
    driver.obey(command, words.dropFirst().compactMap { Int($0) }).map(\.description).joined(separator: " "))
  fflush(nil)
}
