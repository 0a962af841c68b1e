import ThumblatchModel

/// What to tell someone who wrote a section or key that does not exist.
enum UnknownName {
  private static var names: [(section: String, keys: [String])] {
    Settings.sections.map { ($0.name, $0.keys.map(\.name)) } + [
      (BackendSettings.section, BackendSettings.keys.map(\.name))
    ]
  }

  private static func header(_ section: String) -> String {
    section == BackendSettings.section ? "[\(section) NAME]" : "[\(section)]"
  }

  static func complaint(aboutSection section: String) -> String {
    let sections: [String] = names.map(\.section)
    let hint: String =
      section.nearest(in: sections).map { "Did you mean \(header($0))?" }
      ?? "The sections are \(sections.map(header).joined(separator: ", "))."
    return "The section \(section.mention) is unknown. \(hint)"
  }

  /// `section` is nil above the file's first section.
  static func complaint(about key: String, in section: String?) -> String {
    if let home = home(of: key) { return "\(key.quoted) belongs under \(home)." }
    let own: [String] = names.filter { $0.section == section }.flatMap(\.keys)
    let unknown: String = "The key \(key.mention) is unknown."
    if let suggestion = key.suggestion(from: own) { return unknown + suggestion }
    if let other = key.nearest(in: names.flatMap(\.keys)), let home = home(of: other) {
      return "\(unknown) Did you mean \(other.quoted), under \(home)?"
    }
    guard let section else { return "\(unknown) Every key stands under a section, such as [agent]." }
    return "\(unknown) \(header(section)) has \(own.joined(separator: ", "))."
  }

  /// The headers of the sections that have the key.
  private static func home(of key: String) -> String? {
    let headers: [String] = names.filter { $0.keys.contains(key) }.map { header($0.section) }
    return headers.isEmpty ? nil : headers.joined(separator: " or ")
  }
}
