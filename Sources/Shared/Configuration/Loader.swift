import ThumblatchModel

extension Settings {
  public static let defaultPath: String = "/etc/thumblatch/thumblatch.conf"

  /// Reads the file, then `conf.d/*.conf` beside it in name order. A later file overrides an earlier one.
  public static func load(from path: String) throws(ConfigurationError) -> Settings {
    var loader = Loader()
    for file in try files(from: path) { try loader.read(file) }
    return try loader.finish()
  }

  /// The files that `load` reads.
  public static func files(from path: String) throws(ConfigurationError) -> [String] {
    try [path] + TextFile.dropIns(beside: path)
  }
}

/// Applies files to the defaults, line by line.
private struct Loader {
  private enum Section: Hashable {
    case general(String)
    /// An index into `backends`.
    case backend(Int)
  }

  private var settings: Settings = Settings()
  private var backends: [BackendDraft] = []

  mutating func read(_ path: String) throws(ConfigurationError) {
    var section: Section?
    var firstLines: [Section: [String: Int]] = [:]
    for (text, place) in try TextFile.lines(of: path) {
      switch try Line(text, at: place) {
      case .blank: continue
      case .header(let kind, let name): section = try open(kind, named: name, at: place)
      case .setting(let key, let value):
        guard let section else { throw place.error(UnknownName.complaint(about: key, in: nil)) }
        if let first = firstLines[section, default: [:]].updateValue(place.line, forKey: key) {
          throw place.error("\(key.quoted) is already set on line \(first). Remove one of the two.")
        }
        try set(Value(key: key, text: value, place: place), in: section)
      }
    }
  }

  func finish() throws(ConfigurationError) -> Settings {
    var result: Settings = settings
    for draft in backends { result.backends.append(try draft.finish()) }
    return result
  }

  private mutating func open(
    _ kind: String, named name: String?, at place: Place
  ) throws(ConfigurationError) -> Section {
    if kind == BackendSettings.section {
      guard let name else { throw place.error("A backend needs a name, as in [backend main].") }
      if let index = backends.firstIndex(where: { $0.settings.name == name }) { return .backend(index) }
      backends.append(try BackendDraft(name: name, at: place))
      return .backend(backends.count - 1)
    }
    guard Settings.sections.contains(where: { $0.name == kind }) else {
      throw place.error(UnknownName.complaint(aboutSection: kind))
    }
    guard name == nil else { throw place.error("[\(kind)] takes no name.") }
    return .general(kind)
  }

  private mutating func set(_ value: Value, in section: Section) throws(ConfigurationError) {
    switch section {
    case .general(let kind):
      let keys: [Key<Settings>] = Settings.sections.filter { $0.name == kind }.flatMap(\.keys)
      try Self.apply(value, from: keys, in: kind, to: &settings)
    case .backend(let index):
      try Self.apply(
        value, from: BackendSettings.keys, in: BackendSettings.section, to: &backends[index].settings)
      backends[index].places[value.key] = value.place
    }
  }

  private static func apply<Target>(
    _ value: Value, from keys: [Key<Target>], in section: String, to target: inout Target
  ) throws(ConfigurationError) {
    guard let key = keys.first(where: { $0.name == value.key }) else {
      throw value.place.error(UnknownName.complaint(about: value.key, in: section))
    }
    do {
      try value.checkCharacters()
      try key.apply(value, &target)
    } catch {
      throw value.place.error((error as? ThumblatchError)?.message ?? "\(error)")
    }
  }
}
