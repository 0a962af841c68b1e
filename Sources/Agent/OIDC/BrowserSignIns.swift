import EventLoop

/// The sign-ins that wait for a browser's redirect.
@ServiceActor
final class BrowserSignIns {}
