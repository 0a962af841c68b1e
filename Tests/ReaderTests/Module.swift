// Tests of Reader.
