import ThumblatchModel

extension Template {
  /// New at each enrollment.
  public var id: String { row.id }
}

extension TemplateStore {
  /// Reads every template of these operators, and says by its id why each damaged one does not open.
  public func damagedTemplates(of ids: [OperatorID]) throws(ThumblatchError) -> [String: ThumblatchError] {
    try vault.withStore { store in
      var damaged: [String: ThumblatchError] = [:]
      for id in ids {
        for template in store.catalog.operators[id]?.templates ?? [] {
          if case .failure(let error) = try store.read(template, of: id) { damaged[template.id] = error }
        }
      }
      return damaged
    }
  }
}

extension Store {
  /// A failure is damage to this template alone. What may pass, such as a failing disk, is thrown.
  func read(_ template: Template, of id: OperatorID) throws -> Result<EnrolledFinger, ThumblatchError> {
    do {
      return .success(try finger(template, of: id))
    } catch let error where error.isDamage {
      return .failure(ThumblatchError(fromStorage: error))
    }
  }
}
