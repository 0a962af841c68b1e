import Testing

@testable import Reader

@Test(arguments: [
  ("fpcmoc", "1.94.5", true), ("fpcmoc", "1.94.6", false), ("fpcmoc", "1.94.10", false),
  ("fpcmoc", nil, true),
  ("goodixmoc", "1.94.9+tod1", true), ("goodixmoc", "1.94.10", false), ("goodixmoc", "2.0", false),
  ("upekts", "1.94.8", true), ("upekts", "1.94.9", false), ("realtek", "1.94.10", true),
  ("focaltech_moc", "1.94.10", true), ("uru4000", "1.94.5", false),
])
func aDefectIsNamedUpToTheVersionThatMendsIt(driver: String, version: String?, isNamed: Bool) {
  #expect((DriverQuirks(driver: driver).defect(in: version) != nil) == isNamed)
}
