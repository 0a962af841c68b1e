import EventLoop

/// Lets calls start one to a turn of the loop, in the order of their arrival. So work that is under way, such as an
/// unlock, never waits behind a whole crowd of them.
@ServiceActor
final class Turnstile {
  private var last: Promise<Void>?

  func pass() async {
    let (earlier, own): (Promise<Void>?, Promise<Void>) = (last, Promise())
    last = own
    await earlier?.value()
    ServiceActor.post { own.resolve(()) }
  }
}
