import BackendWire
import ThumblatchModel

extension WebAuthnBackend {
  private struct Enrollment: Decodable {
    let id: StringOrNumber
    let deviceName: Lenient<String>?
    let isActive: Lenient<Bool>?
    let enrolledAt: Lenient<String>?

    private enum CodingKeys: String, CodingKey {
      case id
      case deviceName = "device_name"
      case isActive = "is_active"
      case enrolledAt = "enrolled_at"
    }
  }

  public func registeredKeys(access: Secret) async throws -> [RegisteredKey] {
    try await connection.ask(.get, .devices, access: access, mayBeLong: true).reading {
      try Self.keys(in: $0)
    }
  }

  private nonisolated static func keys(in answer: Answer) throws -> [RegisteredKey] {
    let list: [Enrollment] = try answer.list(named: "enrollments")
    try RegisteredKey.checkCount(list.count)
    return list.compactMap { entry in
      entry.id.text.map {
        RegisteredKey(
          id: $0, name: entry.deviceName?.value, isActive: entry.isActive?.value != false,
          created: entry.enrolledAt?.value)
      }
    }
  }

  public func removeKey(_ id: String, access: Secret) async throws {
    let answer: Answer = try await connection.ask(.delete, .device, id: id, access: access)
    guard !answer.isSuccess else { return }
    guard answer.isRefusal else { throw answer.serverError }
    throw ThumblatchError(
      answer.status == 404 ? .notFound : .notPermitted,
      answer.explaining("The server did not remove \(id.quoted)."))
  }
}
