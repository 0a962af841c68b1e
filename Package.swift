// swift-tools-version: 6.2
import Glibc
import PackageDescription

// A module imports only modules in the rows below its own; docs/architecture.md has the table.

let settings: [SwiftSetting] = [
  .enableUpcomingFeature("ExistentialAny"),
  .enableUpcomingFeature("NonisolatedNonsendingByDefault"),
]

func system(_ name: String, pkgConfig: String? = nil, apt: String) -> Target {
  .systemLibrary(name: name, path: "CInterop/\(name)", pkgConfig: pkgConfig, providers: [.apt([apt])])
}

func module(_ name: String, _ dependencies: [Target.Dependency] = []) -> Target {
  .target(name: name, dependencies: dependencies, swiftSettings: settings)
}

func program(_ name: String, _ dependencies: [Target.Dependency]) -> Target {
  .executableTarget(name: name, dependencies: dependencies + ["CWipingHeap"], swiftSettings: settings)
}

func tests(_ name: String, _ dependencies: [Target.Dependency] = []) -> Target {
  .testTarget(
    name: "\(name)Tests", dependencies: [.target(name: name), "TestSupport"] + dependencies,
    swiftSettings: settings)
}

let model: Target.Dependency = "ThumblatchModel"

let fuzzed: [Target.Dependency] = [
  "Agent", "Audit", "Backends", "BackendWire", "Bridge", "Configuration", "Cryptography", "EventLoop",
  "Gatekeeper", "HTTP", "HTTPServer", "Posix", "TestSupport", "ThumblatchAPI", "VarlinkServer", "Vault",
  model,
]

let package: Package = Package(
  name: "thumblatch",
  products: [
    .executable(name: "thumblatchd", targets: ["thumblatchd"]),
    .executable(name: "thumblatch", targets: ["thumblatch"]),
    .executable(name: "thumblatch-backend", targets: ["thumblatch-backend"]),
    .library(name: "ThumblatchClient", targets: ["ThumblatchClient"]),
  ],
  targets: [
    // Row 6
    program("thumblatchd", ["Agent", "Arguments", "Configuration", "EventLoop", "Posix", "Systemd", model]),
    program(
      "thumblatch",
      [
        "Arguments", "Audit", "BackendWire", "Cryptography", "Demo", "HTTPServer", "Posix", "Bridge",
        "Console", "Exposition", "ThumblatchAPI",
        "ThumblatchClient", model,
      ]),
    program(
      "thumblatch-backend", ["Arguments", "Audit", "BackendWire", "Fleet", "Posix", model]),

    // Row 5
    module(
      "Agent",
      [
        "Audit", "Backends", "BackendWire", "Configuration", "Cryptography", "EventLoop", "Gatekeeper",
        "Exposition", "HTTP", "Logind",
        "Posix", "Prompting", "QRCode", "Reader", "ThumblatchAPI", "VarlinkServer", "Vault", model,
      ]),
    module("Console", ["Audit", "CLinux", "Curses", "Posix", "ThumblatchAPI", "ThumblatchClient", model]),
    module(
      "Demo",
      [
        "Bridge", "CLinux", "FingerSimulator", "HTTPServer", "Posix", "ThumblatchAPI", "ThumblatchClient",
        model,
      ]),
    module(
      "Fleet",
      [
        "Audit", "CAdminPage",
        "BackendWire", "Cryptography", "EventLoop", "HTTP", "HTTPServer", "Posix", "PostgreSQL", "SQLite",
        "Exposition", model,
      ]),

    .target(
      name: "Prompting",
      dependencies: [
        "Audit", "Configuration", "Cryptography", "EventLoop", "Exposition", "Gatekeeper", "Posix", "Reader",
        "ThumblatchAPI", "VarlinkServer", "Vault", model,
      ], path: "Sources/Device/Prompting", swiftSettings: settings),

    // Row 4
    module(
      "Backends",
      ["BackendWire", "Configuration", "Cryptography", "EventLoop", "Gatekeeper", "HTTP", "Posix", model]),
    module(
      "Bridge", ["CKioskFiles", "Cryptography", "Exposition", "HTTPServer", "Posix", "ThumblatchAPI", model]),
    module("Reader", ["CFprint", "EventLoop", "Posix", model]),
    module("ThumblatchClient", ["ThumblatchAPI", "ThumblatchSystem", model]),
    module("VarlinkServer", ["EventLoop", "Posix", "ThumblatchAPI", model]),
    module(
      "Vault",
      ["Audit", "BackendWire", "Cryptography", "EventLoop", "Gatekeeper", "Posix", "SQLite", "TPM", model]),

    // Row 3
    module("Arguments", ["Posix", model]),
    module("Audit", ["Cryptography", model]),
    module("BackendWire", ["Cryptography", model]),
    module("Configuration", ["Cryptography", "Posix", model]),
    module("FingerSimulator", ["Posix", model]),
    module("Gatekeeper", [model]),
    module("HTTP", ["CCurl", "EventLoop", "Posix", model]),
    module("HTTPServer", ["CMicroHTTPD", "Posix", model]),
    module("Logind", ["CGIO", "EventLoop", "Posix", model]),
    module("Systemd", ["CSystemd", "EventLoop", "Posix", model]),
    module("ThumblatchAPI", [model]),

    // Row 2
    module("Cryptography", ["CArgon2", "COpenSSL", "Posix", model]),
    module("Curses", ["CCurses", model]),
    module("EventLoop", ["CGLib", "CLinux", "Posix", model]),
    module("Exposition"),
    module("PostgreSQL", ["CPostgreSQL", model]),
    module("QRCode", ["CQREncode"]),
    module("SQLite", ["CSQLite", model]),
    module("TPM", ["CTSS", model]),

    // Row 1, where each may import those after it
    module("Posix", ["CLinux", "ThumblatchSystem", model]),
    module("ThumblatchSystem", [model]),
    module("ThumblatchModel"),

    // Row 0
    system("CArgon2", apt: "libargon2-dev"),
    system("CCurl", apt: "libcurl4-openssl-dev"),
    system("CCurses", apt: "libncurses-dev"),
    system("CFprint", pkgConfig: "libfprint-2", apt: "libfprint-2-dev"),
    system("CGIO", pkgConfig: "gio-2.0", apt: "libglib2.0-dev"),
    system("CGLib", pkgConfig: "glib-2.0", apt: "libglib2.0-dev"),
    system("CLinux", apt: "libc6-dev"),
    system("CMicroHTTPD", apt: "libmicrohttpd-dev"),
    system("COpenSSL", apt: "libssl-dev"),
    system("CPostgreSQL", pkgConfig: "libpq", apt: "libpq-dev"),
    system("CQREncode", apt: "libqrencode-dev"),
    system("CSQLite", apt: "libsqlite3-dev"),
    system("CSystemd", apt: "libsystemd-dev"),
    system("CTSS", apt: "libtss2-dev"),
    .target(name: "CAdminPage", path: "CInterop/CAdminPage"),
    .target(name: "CKioskFiles", path: "CInterop/CKioskFiles"),
    .target(name: "CWipingHeap", path: "CInterop/CWipingHeap"),

    .target(name: "TestSupport", dependencies: [model], path: "Tests/TestSupport", swiftSettings: settings),
    tests("ThumblatchAPI", [model]),
    tests("Arguments", ["Posix", model]),
    tests("BackendWire", ["Cryptography", model]),
    tests("Backends", ["Gatekeeper", "HTTP", model]),
    tests("Configuration", [model]),
    tests("Cryptography", [model]),
    tests("Fleet", ["BackendWire", "Cryptography", "HTTPServer", model]),
    tests("Gatekeeper", [model]),
    tests("Reader", ["EventLoop", "FingerSimulator", "Posix", model]),
    tests("ThumblatchModel"),
    tests("TPM", ["Cryptography", "Posix", model]),
    .testTarget(name: "FuzzTests", dependencies: fuzzed, swiftSettings: settings),
  ]
)

// scripts/fuzz makes a program of the fuzz targets.
if Context.environment["THUMBLATCH_FUZZ"] != nil {
  package.targets.removeAll { $0.name == "FuzzTests" }
  package.targets.append(
    .executableTarget(
      name: "fuzz", dependencies: fuzzed, path: "Tests/FuzzTests", exclude: ["FuzzTests.swift"],
      swiftSettings: settings + [.define("FUZZER")]))
}

// SwiftPM wants a target's name to be unique among all packages, used or not. So where it has fetched this one for an
// app, there is only the library, and the app may have its own SQLite or HTTP.
if Context.packageDirectory.split(separator: "/").dropLast().last == "checkouts",
  access(Context.packageDirectory + "/../../repositories", F_OK) == 0
{
  package.products.removeAll { $0.name != "ThumblatchClient" }
  package.targets.removeAll { $0.isTest || !$0.name.hasPrefix("Thumblatch") }
}
