import EventLoop
import Matcher
import Posix
import Reader
import ThumblatchModel
import Vault

/// Keeping the matcher's fingers in step with the vault, and checking those that an earlier release stored.
extension Scanner {
  /// So many operators' templates are read at a time, so that the vault is never kept busy for long.
  private static let batchSize: Int = 25

  /// Whether the reader gives images, so that the verdict is the matcher's.
  package var takesImages: Bool { identity?.matchesOnChip == false }

  /// Wipes the fingers that have left the vault, and starts on the new ones.
  func followVault() {
    let state = MosaicSource(
      version: vault.version, sensor: takesImages ? sensor : nil, damaged: Set(damaged.keys))
    guard state != mosaicSource else { return }
    mosaicSource = state
    refreshMosaics()
    guard !mosaics.unbuilt.isEmpty || mosaics.needsCheck, !isPreparingMosaics else { return }
    isPreparingMosaics = true
    ServiceActor.spawn { [self] in
      // If this fails, the next prompt tries again and reports it.
      try? await prepareMosaics(for: nil)
      isPreparingMosaics = false
      await offLoop { OwnProcess.returnFreeMemory() }
    }
  }

  /// Returns when these people's fingers are ready, or with nil everyone's.
  func prepareMosaics(for people: [OperatorID]?) async throws(ThumblatchError) {
    followVault()
    // Until every template has been checked, any finger may turn out to be someone else's too.
    while mosaics.needsCheck {
      let failure = Promise<ThumblatchError?>()
      mosaicChecks.add { [self] in
        do throws(ThumblatchError) { try await checkOlderTemplates() } catch { failure.resolve(error) }
        failure.resolve(nil)
      }
      let cancelled = ThumblatchError(fromReader: ReaderError.cancelled)
      if let error = await failure.value(onCancel: { failure.resolve(cancelled) }) { throw error }
    }
    try await buildMosaics(for: people)
  }

  private func refreshMosaics() {
    let operators: [OperatorID: StoredOperator] = takesImages ? (try? vault.catalog().operators) ?? [:] : [:]
    let sensor: Sensor? = sensor
    mosaics.keep(
      operators.flatMap { id, stored in
        stored.templates.filter { $0.sensor == sensor && damaged[$0.id] == nil }.map { (id, $0) }
      })
  }

  private func buildMosaics(for people: [OperatorID]?) async throws(ThumblatchError) {
    while !mosaics.unbuilt.isEmpty {
      let batch = Array(
        (people?.filter(mosaics.unbuilt.contains) ?? Array(mosaics.unbuilt)).prefix(Self.batchSize))
      guard !batch.isEmpty else { return }
      guard !Task.isCancelled else { throw ThumblatchError(fromReader: ReaderError.cancelled) }
      let fingers: [EnrolledFinger] = try await storedFingers(of: batch).filter {
        mosaics.assemblies[$0.templateID] == nil
      }
      let built: [Assembly] = await offLoop { fingers.map { Assembly(Touch.all(in: $0.prints)) } }
      for (finger, assembly) in zip(fingers, built) { mosaics.assemblies[finger.templateID] = assembly }
      refreshMosaics()
    }
  }

  /// Releases before 0.3.0 stored any touches, and a site's devices may enroll one finger apart. This finds the fingers that are unusable, mixed or enrolled twice, and
  /// writes that down, so that it is done once and so that a shared finger stays barred when one copy is removed.
  private func checkOlderTemplates() async throws(ThumblatchError) {
    guard mosaics.needsCheck else { return }
    let checked: Sensor? = sensor
    try await buildMosaics(for: nil)
    var findings: [String: TemplateFlaw?] = [:]
    for template in try vault.catalog().operators.values.flatMap(\.templates) where template.isChecked != true
    {
      if let assembly = mosaics.assemblies[template.id] { findings[template.id] = .some(assembly.flaw) }
    }
    for (id, owner) in mosaics.all.map({ ($0.templateID, $0.owned.operator) }) where findings[id] != nil {
      let prints: [Secret] = try await storedFingers(of: [owner]).filter { $0.templateID == id }.flatMap(
        \.prints)
      // With another reader there was nothing to compare, so the check must run again when this one is back.
      guard sensor == checked else { return }
      // Listed afresh each time, so that a finger which is erased meanwhile is not held here.
      let entries: [MosaicCache.Entry] = mosaics.all
      guard let position = entries.firstIndex(where: { $0.templateID == id }) else { continue }
      for twin in await offLoop({
        Gallery(of: entries).twins(ofFingerAt: position, touches: Touch.all(in: prints))
      }) {
        // A barred copy takes no other with it, or its owner could never enroll the finger again.
        if entries[twin].isShared || entries[position].isShared { continue }
        if entries[twin].owned.operator != owner {
          for copy in [id, entries[twin].templateID] { findings[copy] = .shared }
        } else if findings[entries[max(twin, position)].templateID] != .shared {
          findings[entries[max(twin, position)].templateID] = .repeated
        }
      }
    }
    mosaics.findings.merge(findings) { $1 ?? $0 }
    refreshMosaics()
    do {
      try await vault.noteChecked(findings)
      // The vault has them now, and may ask for one of these to be checked again.
      for id in findings.keys { mosaics.findings.removeValue(forKey: id) }
      refreshMosaics()
    } catch {
      Log.warning(
        "What the check of the enrolled fingers found was not saved, so it will run again: \(error.message)")
    }
  }
}

/// What the mosaics were last brought in step with.
struct MosaicSource: Equatable {
  let version: UInt64
  let sensor: Sensor?
  let damaged: Set<String>
}
