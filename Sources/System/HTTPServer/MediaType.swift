/// The Content-Type of a page's file, by the ending of its name. Nil for a kind that no page here has.
public func mediaType(ofFile name: String) -> String? {
  let types: [Substring: String] = [
    "html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml",
  ]
  return types[name.split(separator: ".").last ?? ""].map { "\($0); charset=utf-8" }
}
