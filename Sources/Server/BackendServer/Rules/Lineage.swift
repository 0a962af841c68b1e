import BackendWire
import Posix
import ThumblatchModel

/// Tells a device whose disk was put back from one whose disk was copied to a second machine.
///
/// Each run of a device names the one before it, so either event starts a new branch. After a disk is put back the old
/// branch stays silent. If it speaks again there are two machines, and the newer branch is the clone.
struct Lineage {
  private static let mostBranches: Int = 100

  /// Oldest first.
  private(set) var branches: [DeviceBranch]

  /// Places a run that has signed a nonce from the time `asked`, and returns its branch.
  ///
  /// Nil if the request may be a late one from a run that has ended since, which must not count as a sign of life.
  mutating func admit(run: String, after previous: String?, asked: Moment, at now: Moment) -> DeviceBranch? {
    let isLate: Bool = branches.contains { asked < $0.changed && $0.changed <= now }
    guard
      let own = branches.firstIndex(where: { $0.run == run }) ?? (isLate ? nil : place(run, previous, now))
    else { return nil }
    branches[own].seen = now
    for later in branches.indices.dropFirst(own + 1)
    where !branches[own].isClone && branches[later].began <= asked {
      branches[later].isClone = true
    }
    let branch: DeviceBranch = branches[own]
    if branches.count > Self.mostBranches,
      let quietest = branches.filter({ $0.number != branch.number }).min(by: { $0.seen < $1.seen })
    {
      branches.removeAll { $0.number == quietest.number }
    }
    return branch
  }

  /// Whether nothing shows that the run is on another machine than the one that the backend knows.
  func mayBeOriginal(run: String, after previous: String?) -> Bool {
    branches.isEmpty || branches.contains { !$0.isClone && [run, previous].contains($0.run) }
  }

  /// Returns the index of the branch that a new run is now the newest of.
  private mutating func place(_ run: String, _ previous: String?, _ now: Moment) -> Int {
    let number: Int64 = (branches.last?.number ?? 0) + 1
    if let index = branches.firstIndex(where: { $0.previousRun == run }) {
      // The disk was copied while this run went on, and the copy has been taken for its successor.
      var copy: DeviceBranch = branches[index]
      (copy.number, copy.began, copy.previousRun) = (number, copy.changed, nil)
      branches.append(copy)
      branches[index].run = run
      branches[index].previousRun = nil
      branches[index].changed = now
      return index
    }
    if let index = branches.firstIndex(where: { $0.run == previous }) {
      branches[index].run = run
      branches[index].previousRun = previous
      branches[index].changed = now
      return index
    }
    // The device checks that an inherited mark fits its own payments.
    let mark: String? = branches.last { !$0.isClone }?.mark
    branches.append(DeviceBranch(number: number, run: run, began: now, changed: now, seen: now, mark: mark))
    return branches.count - 1
  }
}

extension Store {
  /// Records that the proof's run is alive. Returns its branch, if it names a run, and whether a push was queued.
  func noteRun(in proof: DeviceAPI.Proof, of device: DeviceRecord, asked: Moment, at now: Moment) throws -> (
    branch: Int64?, hasPushed: Bool
  ) {
    guard let run = proof.run else { return (nil, false) }
    guard run.isPlainName(limit: 64) else {
      throw Refusal(.invalidRequest, "\"run\" must be 1 to 64 letters, digits, - or _.")
    }
    let before: [DeviceBranch] = try branches.all(of: device.id)
    var lineage = Lineage(branches: before)
    guard let own = lineage.admit(run: run, after: proof.previousRun, asked: asked, at: now) else {
      throw Refusal(.invalidChallenge, "The nonce is older than the device's last start. Fetch a new one.")
    }
    try branches.replace(before, with: lineage.branches, of: device.id)
    // Any other run that is still alive must show that by opening a new session.
    if !before.contains(where: { $0.run == run }) { try devices.removeTokens(of: device) }
    let clones: [DeviceBranch] = lineage.branches.filter { branch in
      branch.isClone && !before.contains { $0.isClone && $0.number == branch.number }
    }
    for clone in clones {
      Log.warning("the device \(device.id) has a clone, which first spoke at \(clone.began.timestamp)")
    }
    // The push reaches both machines. It makes an older branch speak if it is alive, and a clone learn that it is one.
    let isNewBranch: Bool = !before.isEmpty && !before.contains { $0.number == own.number }
    guard isNewBranch || !clones.isEmpty else { return (own.number, false) }
    try push(PushPayload(.orders), to: [device.pushAddress], until: now + PushCache.lifetime)
    return (own.number, true)
  }
}
