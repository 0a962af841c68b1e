extension Collection<UInt8> {
  /// Fit to stand as one word in a header or a URL: ASCII, not empty, and without spaces or control characters.
  public var isVisibleASCII: Bool { !isEmpty && allSatisfy { (0x21...0x7e).contains($0) } }
}

extension String {
  public var isVisibleASCII: Bool { utf8.isVisibleASCII }
}
