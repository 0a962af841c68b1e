// The VarlinkServer module.
