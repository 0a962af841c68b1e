/// The people and figures of the story.
enum Cast {
  struct Person {
    let name: String
    let pin: String
  }

  static let technician: Person = Person(name: "tess", pin: "135790")
  static let cashier: Person = Person(name: "ana", pin: "246810")
  static let manager: Person = Person(name: "mia", pin: "975310")

  // The names of synthetic fingers.
  static let firstFinger: String = "ana"
  static let secondFinger: String = "ana-left"
  static let managersFinger: String = "mia"
  static let strangersFinger: String = "stranger"

  static let site: String = "Lyon"
  static let account: String = "ana@example.com"
  static let password: String = "only-for-the-demo"
  static let payee: String = "+15550100"
  static let currency: String = "EUR"
  static let openingBalance: String = "100.00"
  static let price: String = "12.50"
  static let closingBalance: String = "87.50"

  /// The agent's name for the backend in its `challenge` dialect.
  static let bank: String = "bank"
  static let refund: String = "4.20"

  static let backgroundLimit: Duration = .seconds(1)
}
