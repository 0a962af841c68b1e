// The thumblatchd program.
