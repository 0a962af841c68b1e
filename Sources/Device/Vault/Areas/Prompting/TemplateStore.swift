import EventLoop
import Gatekeeper
import Posix
import Roaming
import ThumblatchModel

/// A finger with its prints, for the reader alone.
public struct EnrolledFinger: Sendable {
  public let `operator`: OperatorID
  public let finger: Finger
  public let templateID: String
  public let prints: [Secret]
}

/// The enrolled fingers, in clear, for comparing a touch with.
public final class TemplateStore: VaultArea {
  /// The prints that commits have tried to drop since the last call, for a match-on-chip reader to forget. After
  /// a commit that failed, the vault may still have them.
  public nonisolated func takeDroppedPrints() -> [Secret] { vault.takeDroppedPrints() }

  /// `note` gets the prints of each commit that drops some, before anything of it is written.
  public func beforeDroppingPrints(_ note: @escaping @VaultActor ([Secret]) -> Void) {
    vault.willDropPrints = note
  }

  /// Grows whenever the vault may have other templates than before.
  public nonisolated var version: UInt64 { vault.snapshot.templateRevision + vault.snapshot.opening }

  /// The fingers of these operators that were enrolled on the sensor. Damaged ones are left out.
  public func gallery(of ids: [OperatorID], for sensor: Sensor) throws(ThumblatchError) -> [EnrolledFinger] {
    try vault.withStore { store in
      try ids.flatMap { id in
        try (store.catalog.operators[id]?.templates ?? []).filter { $0.sensor == sensor }.compactMap {
          template in
          if case .success(let finger) = try store.read(template, of: id) { finger } else { nil }
        }
      }
    }
  }

  /// Records what the matcher's check found, by each template's id.
  public func noteChecked(_ findings: [String: TemplateFlaw?]) throws(ThumblatchError) {
    try vault.commit { draft, store in
      for (id, stored) in store.catalog.operators {
        for (index, template) in stored.templates.enumerated() {
          guard let flaw = findings[template.id] else { continue }
          draft[id]?.templates[index].isChecked = true
          draft[id]?.templates[index].flaw = flaw ?? template.flaw
        }
      }
    }
  }

  /// Notes that a finger matched, at most once a day for each. The note goes into the next commit, which is usually the
  /// proof's own, so that nobody waits for it.
  public func noteUse(of finger: Finger, on sensor: Sensor?, by id: OperatorID) throws(ThumblatchError) {
    let (now, counted): (Int64, Int64) = (WallClock.unixSeconds, try catalog().device.retention?.counted ?? 0)
    let ran: Int64 = try catalog().device.retention?.ran ?? 0
    guard
      let template = try catalog().operators[id]?.templates.first(where: {
        $0.finger == finger && $0.sensor == sensor
      }),
      // The date may have been wrong then, or be wrong now.
      abs(now - template.lastUsed) >= 86_400 || counted - (template.countedAtUse ?? 0) > 2 * 86_400
        || ran - (template.ranAtUse ?? 0) > 2 * 86_400
    else { return }
    vault.unsavedUses.append(TemplateUse(owner: id, template: template.id, time: now))
  }
}

struct TemplateUse {
  let owner: OperatorID
  let template: String
  let time: Int64

  func apply(to draft: inout Draft) {
    guard let index = draft[owner]?.templates.firstIndex(where: { $0.id == template }) else { return }
    let clock: RetentionClock? = draft.device.retention
    draft[owner]?.templates[index].noteUse(at: time, by: clock)
    guard let used = draft[owner]?.templates[index], used.isShared == true else { return }
    draft[owner]?.holding?.record.noteUse(of: used.slot, at: time)
  }
}

extension Store {
  /// A damaged template is left out, so that it does not stand in the way of its own removal.
  func prints(of owners: Set<Owner>, inRows rows: Set<String>) throws -> [Secret] {
    try owners.flatMap { owner -> [Secret] in
      guard case .operator(let id) = owner, let bag = catalog.operators[id] else { return [] }
      return try bag.templates.filter { rows.contains($0.id) }.flatMap { template in
        try unlessDamaged { try finger(template, of: id).prints } ?? []
      }
    }
  }

  func finger(_ template: Template, of id: OperatorID) throws -> EnrolledFinger {
    let name: OperatorName = try catalog.storedOperator(id).name
    let plain: Bytes = try row(
      template.row, about: template.finger.rowContext(of: id),
      called: "The enrolled \(template.finger.rawValue) of \(name.description.quoted)")
    return EnrolledFinger(
      operator: id, finger: template.finger, templateID: template.id, prints: try JSON.decode(from: plain))
  }
}

extension Finger {
  func rowContext(of id: OperatorID) -> [String] { [id.rawValue, "template", "", rawValue] }
}
