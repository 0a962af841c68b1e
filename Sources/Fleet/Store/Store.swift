import BackendWire
import ThumblatchModel

/// What a database must do. The rules live above it, so that every database follows the same ones.
///
/// Lookups pass over whatever has expired by `now`.
protocol Store: KeyStore, DeviceStore, PushStore, FleetStore, ReceiptStore, AdminStore {
  func removeExpired(at now: Moment) throws

  func add(_ account: Account) throws
  func account(id: String) throws -> Account?
  func account(named name: String) throws -> Account?
  func accounts() throws -> [Account]
  func saveBalance(of account: Account) throws
  func savePIN(of account: Account) throws

  func loginFailures(for name: TokenHash, at now: Moment) throws -> LoginFailures?
  func save(_ failures: LoginFailures, for name: TokenHash) throws
  func removeLoginFailures(for name: TokenHash) throws

  func save(_ family: Family) throws
  /// With all its tokens.
  func remove(_ family: Family) throws
  func add(_ token: Token) throws
  func family(id: String, at now: Moment) throws -> Family?
  /// Finds an expired one too, for a day.
  func token(_ hash: TokenHash, kind: Token.Kind) throws -> Token?
  /// The login of an access token, and when the token expires. Finds an expired one too.
  func login(withToken hash: TokenHash, at now: Moment) throws -> (Call.Login, expires: Moment)?
  /// Ends the account's logins, on one device or everywhere. Returns how many there were.
  func removeFamilies(of account: Account, on device: String?, at now: Moment) throws -> Int

  func add(_ challenge: Challenge, expires: Moment) throws
  /// Removes the challenge. False if it was not there.
  func spend(_ challenge: Challenge, at now: Moment) throws -> Bool

  /// False if the credential id is taken, even by a revoked enrollment.
  func add(_ enrollment: Enrollment, by family: Family) throws -> Bool
  /// Those that are not revoked, oldest first.
  func enrollments(of account: Account) throws -> [Enrollment]
  func enrollment(of account: Account, credentialID: Bytes) throws -> Enrollment?
  func saveCounter(_ counter: UInt32, of enrollment: Enrollment) throws

  func addApproval(_ token: TokenHash, of account: Account, proof: Proof, expires: Moment) throws
  /// Removes the approval. Nil if it was not there.
  func spendApproval(_ token: TokenHash, of account: Account, at now: Moment) throws -> Proof?

  func add(_ payment: PaymentRecord, family: String, device: String?) throws
  /// The accounts that have a payment with this key, and whether its login or credential is on the device.
  func payers(key: String, seenFrom device: DeviceRecord) throws -> [(account: String, isOnDevice: Bool)]
  /// No account may pay with a voided key.
  func void(key: String, by device: DeviceRecord, at now: Moment) throws
  func isVoided(key: String) throws -> Bool
  func countVoidedKeys(by device: DeviceRecord, since start: Moment) throws -> Int64
  func payment(of account: Account, key: String) throws -> PaymentRecord?
  /// Newest first.
  func payments(of account: Account, matching filter: PaymentFilter) throws -> [PaymentRecord]
}

/// The `challenge` dialect's records, and the keys of both dialects as the administrator sees them.
protocol KeyStore: AnyObject {
  /// False if its public key is taken, even by a revoked key.
  func add(_ key: ChallengeKey, by family: Family) throws -> Bool
  /// This and the next two pass over revoked keys.
  func challengeKey(id: String) throws -> ChallengeKey?
  func challengeKey(fingerprint: String) throws -> ChallengeKey?
  func challengeKeys(of account: Account) throws -> [ChallengeKey]
  /// Its push address and its last use.
  func save(_ key: ChallengeKey) throws

  func key(id: String) throws -> KeyRecord?
  /// Revoked ones too, oldest first.
  func keys(of account: Account?) throws -> [KeyRecord]
  /// Also ends the logins that it opened and its unspent approvals.
  func revokeKey(id: String, at now: Moment) throws

  /// Leaves its owner with the newest `most`.
  func add(_ ceremony: Ceremony, keeping most: Int) throws
  /// Removes the ceremony. Nil if it was not there.
  func spendCeremony(id: String, purpose: Ceremony.Purpose, at now: Moment) throws -> Ceremony?

  func add(_ confirmation: ConfirmationRecord) throws
  func confirmation(id: String) throws -> ConfirmationRecord?
  /// Oldest first. With `pendingAt`, only those that are pending then.
  func confirmations(of account: Account, pendingAt: Moment?) throws -> [ConfirmationRecord]
  func saveVerdict(of confirmation: ConfirmationRecord) throws
}

/// The device protocol's records.
protocol DeviceStore: AnyObject {
  /// The secret called `name`, which becomes `fresh` if there is none yet.
  func secret(_ name: String, or fresh: Secret) throws -> Secret
  /// False if it was spent before.
  func spendNonce(_ nonce: Bytes, expires: Moment) throws -> Bool

  /// False if it is new and another device has its key.
  func save(_ device: DeviceRecord) throws -> Bool
  func device(id: String) throws -> DeviceRecord?
  /// Oldest first.
  func devices() throws -> [DeviceRecord]
  /// Those that are not revoked, and have a login or a working key of the account.
  func devices(of account: Account, at now: Moment) throws -> [DeviceRecord]
  /// Records that the login is on the device, with its keys and their logins.
  func tie(_ family: Family, to device: DeviceRecord) throws
  /// Ends every login and revokes every key that is on the device.
  func revokeAll(on device: DeviceRecord, at now: Moment) throws

  func addDeviceToken(_ hash: TokenHash, of device: DeviceRecord, expires: Moment) throws
  func device(withToken hash: TokenHash, at now: Moment) throws -> DeviceRecord?

  func add(_ order: OrderRecord) throws
  /// Oldest first.
  func orders(of device: DeviceRecord?) throws -> [OrderRecord]
  func pendingOrders(of device: DeviceRecord, limit: Int) throws -> [OrderRecord]
  /// Settles the pending orders up to and including `id`, and returns their ids. Nil if it is not the device's.
  func acknowledgeOrders(of device: DeviceRecord, through id: String, at now: Moment) throws -> [String]?
  func markUnsupported(order id: String) throws
}

/// The pushes that are still to be sent, and the messages of the server's own stream.
protocol PushStore: AnyObject {
  func addPush(_ payload: Bytes, to address: String, expires: Moment) throws
  /// Oldest first.
  func unclaimedPushes(limit: Int, at now: Moment) throws -> [WaitingPush]
  /// Keeps other replicas from sending it for a while.
  func claim(_ push: WaitingPush, for courier: String, until end: Moment) throws
  func setEnd(_ end: Moment, ofClaimOn push: Int64, by courier: String) throws
  func remove(_ push: WaitingPush) throws

  /// Drops the oldest of all topics when there are too many.
  func append(_ message: PushCache.Message, to topic: PushTopic) throws
  /// Oldest first. None ever turns up before one that has been read.
  func messages(after position: Int64, limit: Int) throws -> [LoggedMessage]
}
