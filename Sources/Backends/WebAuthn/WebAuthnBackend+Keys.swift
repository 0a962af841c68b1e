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

  /// Servers send the array alone, as `data`, or as a member.
  private struct Enrollments: Decodable {
    let all: [Enrollment]

    private enum CodingKeys: CodingKey { case data, enrollments }

    init(from decoder: any Decoder) throws {
      guard let object = try? decoder.container(keyedBy: CodingKeys.self) else {
        all = try [Enrollment](from: decoder)
        return
      }
      all =
        try object.decodeIfPresent(Enrollments.self, forKey: .data)?.all
        ?? object.decode([Enrollment].self, forKey: .enrollments)
    }
  }

  public func registeredKeys(access: Secret) async throws -> [RegisteredKey] {
    try await connection.ask(.get, .devices, access: access, mayBeLong: true).reading {
      try Self.keys(in: $0)
    }
  }

  private nonisolated static func keys(in answer: Answer) throws -> [RegisteredKey] {
    try answer.requireSuccess()
    guard let list = try? JSON.decode(Enrollments.self, from: answer.response.body) else {
      throw ThumblatchError(.serverError, "The server's reply is not a list of enrollments.")
    }
    try RegisteredKey.checkCount(list.all.count)
    return list.all.compactMap { entry in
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
