import ThumblatchAPI

extension Diagnostics {
  /// What setting up from a join file waits for, why it has stopped, or that the file has done its job.
  var firstBootChecks: [Check] {
    guard let info = firstBoot.info else {
      return firstBoot.files.map {
        .warning(
          "join_file", "\($0.path.printable) is not in use, and may hold a code that admits other devices.",
          "Delete it. If this device has yet to join with it, reload the agent.")
      }
        + [firstBoot.siteKeyFile].compactMap { $0 }.map {
          .failed(
            "site_key",
            "\($0.path.printable) holds the key to a site's fingerprints, and no join file is there to use it.",
            "Give it to thumblatch join --site-key-file if this device does not roam yet, and then shred it.")
        }
    }
    return [
      info.retrying
        ? .warning("join_file", info.summary, "Mend that if it does not pass. The agent keeps trying.")
        : .failed("join_file", info.summary, "Mend that, and restart the agent.")
    ]
  }
}
