// Tests of BackendWire.
