import EventLoop
import Gatekeeper
import Prompting
import ThumblatchModel
import VarlinkServer

extension Agent {
  /// The routes, with what is done around every call.
  var servedRoutes: [Route<Caller>] {
    let meter: Meter = runner.meter
    var served: [Route<Caller>] = []
    for route in routes {
      served.append(
        route.lowering { Caller(user: $0.user, standing: .app) }
          .timed { @ServiceActor method, error, time in meter.noteCall(of: method, error: error, taking: time)
          })
    }
    return served
  }
}
