import Configuration
import Foundation
import TestSupport
import Testing

struct RefusalTests {
  static let mistakes: [(String, Int, String)] = [
    ("[lok]", 1, "Did you mean [lock]?"),
    ("[lock", 1, "closing ]"),
    ("[lock main]", 1, "takes no name"),
    ("[backend]", 1, "needs a name"),
    ("[lock]\r\n\r\nidel = 5m", 3, "Did you mean \"idle\"?"),
    ("[lock]\nmax-session = 5m", 2, "Did you mean \"max_session\"?"),
    ("[agent]\nidle = 5m", 2, "belongs under [lock]"),
    ("[lock]\nstate_dri = /x", 2, "\"state_dir\", under [agent]"),
    ("[lock]\nidle = 1m\n[agent]\n[lock]\nIDLE = 1m", 5, "already set on line 2"),
    ("[lock]\nidle 5m", 2, "key = value"),
    ("[lock]\nidle = # none", 2, "has no value"),
    ("[lock]\nidle = 5", 2, "a number and a unit"),
    ("[lock]\nidle = 0", 2, "\"never\""),
    ("[lock]\nmax_session = 0s", 2, "\"never\""),
    ("[lock]\nsuspend = nevr", 2, "\"never\""),
    ("[lock]\nprompt = 121s", 2, "at most 2m"),
    ("[vault]\nanchor = tmp", 2, "Did you mean \"tpm\"?"),
    ("[reader]\nallow_virtual = yess", 2, "Did you mean \"yes\"?"),
    ("[reader]\nsearch_limit = 0", 2, "from 1 to"),
    ("[agent]\nstate_dir = /a#b", 2, "ambiguous"),
    ("[agent]\nstate_dir = \"/a", 2, "closing quote"),
    ("[agent]\nstate_dir = ~/a", 2, "not expanded"),
    ("[agent]\nstate_dir = /a\u{200b}", 2, "invisible"),
    ("[agent]\nsocket = /\(String(repeating: "a", count: 107))", 2, "107 bytes"),
    ("[\0l\0o\0c\0k\0]\0", 1, "UTF-16"),
    ("[backend a]\ndialect = oidc\nurl = https://a", 1, "client_id"),
    ("[backend a]\ndialect = supabase\nurl = https://a", 1, "api_key"),
    (
      "[backend a]\ndialect = oidc\nurl = https://a\nclient_id = c\npath.token = http://a/token", 5,
      "https://"
    ),
    ("[backend a]\nurl = https://a", 1, "dialect = webauthn"),
    (backend(""), 1, "url = "),
    (backend("dpop = auto\nurl = https://a"), 3, "no use for"),
    (backend("path.token = /token\nurl = https://a"), 3, "no use for"),
    (backend("push_url = http://a"), 3, "https://"),
    (backend("approval_proof = none"), 3, "cannot be \"none\""),
    (backend("users = no-such-user-here"), 3, "no Unix user"),
    (backend("users = ,"), 3, "has no value"),
    (backend("payee_member = Amount"), 3, "something else"),
    (backend("rp_id = https://a"), 3, "name alone"),
    (backend("origin = https://a/b"), 3, "cannot have a path"),
    (backend("pins = sha256//abc"), 3, "position 1"),
    (backend("ca_file = missing.pem"), 3, "does not exist"),
    (backend("ca_file = thumblatch.conf"), 3, "no PEM certificate"),
    (backend("path.topup = .evil.example/"), 3, "starts with /"),
    (backend("path.topup_status = /status"), 3, "{key}"),
    (backend("path.logn = /a"), 3, "Did you mean \"path.login\"?"),
    (backend("url = http://localhost\nproxy = http://proxy:1"), 4, "needs a url that starts with https"),
  ]

  @Test(arguments: mistakes)
  func aMistakeIsNamedWithItsPlace(text: String, line: Int, hint: String) throws {
    let error = try #require(throws: ConfigurationError.self) { try load(text) }
    #expect(error.description.contains("/thumblatch.conf:\(line): "))
    #expect(error.problem.contains(hint))
  }

  @Test(arguments: [
    "http://pay.example.com", "http://localhost.example.com", "http://127.0.0.1.example.com",
    "http://localhost@example.com", "http://localhost:80@example.com", "http://example.com\\@localhost",
    "\"http://example.com#.localhost\"", "http://127.0.0.256", "http://0.0.0.0", "http://[::2]",
    "http://ｌocalhost", "https://a:0", "https://a:65536", "https://a/b?c", "https://", "ftp://a", "a.example",
  ])
  func anUnsafeOrUnclearURLIsRefused(url: String) {
    #expect(#expect(throws: ConfigurationError.self) { try load(backend("url = \(url)")) }?.line == 3)
  }

  @Test(arguments: [
    "url = https://me:hunter2@a", "origin = https://me:hunter2@a", "rp_id = me:hunter2@a",
    "proxy = me:hunter2@a", "proxy http://me:hunter2@a:1", "proxy http://me:hunter2=@a:1", "hunter2==",
    "api_key = hunter2é", "password = hunter2", "proxy = \"http://me:hunter2@a:1",
  ])
  func noMessageRepeatsACredential(line: String) throws {
    let error = try #require(throws: ConfigurationError.self) { try load(backend(line)) }
    #expect(error.line == 3)
    #expect(!error.description.contains("hunter2"))
  }

  @Test func aValueInAnotherEncodingIsRefused() throws {
    let latin1 = try #require("[agent]\nstate_dir = /café".data(using: .isoLatin1))
    #expect(#expect(throws: ConfigurationError.self) { try load(latin1) }?.problem.contains("UTF-8") == true)
  }

  @Test func aMissingFileIsNamed() throws {
    let folder = try TemporaryFolder()
    let error = #expect(throws: ConfigurationError.self) { try folder.load() }
    #expect(error?.description == "\(folder.path)/thumblatch.conf: There is no such file.")
  }
}
