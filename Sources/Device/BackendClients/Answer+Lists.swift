import ThumblatchModel

extension Answer {
  /// A list, which servers send alone, as `data`, or as the member `name` of either.
  func list<Element: Decodable>(named name: String) throws(ThumblatchError) -> [Element] {
    try requireSuccess()
    guard let list = (try? JSON.decode(Lists<Element>.self, from: response.body))?.list(named: name) else {
      throw ThumblatchError(.serverError, "The server's reply is not a list of \(name).")
    }
    return list
  }
}

/// The lists of `Element` in a reply, by their members' names.
private enum Lists<Element: Decodable>: Decodable {
  case list([Element])
  case object([String: Lists])
  case other

  init(from decoder: any Decoder) {
    if let list = try? [Element](from: decoder) {
      self = .list(list)
    } else {
      self =
        decoder.codingPath.count < 2
        ? (try? [String: Lists](from: decoder)).map(Lists.object) ?? .other : .other
    }
  }

  func list(named name: String) -> [Element]? {
    switch self {
    case .list(let list): list
    case .object(let members): members["data"]?.list(named: name) ?? members[name]?.list(named: name)
    case .other: nil
    }
  }
}
