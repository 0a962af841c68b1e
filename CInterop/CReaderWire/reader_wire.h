// What the agent and thumblatch-reader say to each other, over the socket that is the latter's standard input.
//
// A message is its length and then its fields, of which the first is its kind. A number is four bytes with the lowest
// first. A text or a print is its length, as a number, and then its bytes.
#pragma once

// The two programs are installed together, but an agent that is still running may start a newer reader.
enum { WIRE_VERSION = 1, WIRE_LONGEST_REPORT = 1 << 20 };

// From the agent. Each of the first seven is an operation. It names a device in its second field, and ends with
// REPORT_DONE before the next one is sent.
enum {
  REQUEST_OPEN = 1,
  REQUEST_CLOSE,
  REQUEST_LIST,
  REQUEST_CLEAR,
  REQUEST_DELETE,  // a print
  REQUEST_MATCH,   // a count, and that many prints
  REQUEST_ENROLL,  // the finger, as an FpFinger
  REQUEST_CANCEL,  // 1 to cancel even if a finger is down
  REQUEST_WAIT,    // a token, milliseconds
};

// From the reader. It begins with REPORT_HELLO and what it finds, and ends that with REPORT_DONE.
enum {
  REPORT_HELLO = 1,  // WIRE_VERSION, CONFINED_ flags, libfprint's version
  REPORT_DEVICE,     // a device, CAN_ and IS_ flags, enrollment stages, driver, id, name; again when these change
  REPORT_REFUSED,    // why libfprint passed over a device that it has a driver for
  REPORT_REMOVED,    // a device
  REPORT_STATE,      // a device, STATE_ flags
  REPORT_VERDICT,    // the position that matched from 1 or else 0, an image's width and height, its print or nothing
  REPORT_RETRY,      // an OUTCOME_RETRY_ code
  REPORT_STAGE,      // stages done, stages in all
  REPORT_PRINT,      // a print that was listed or enrolled, or that a failed enrollment may have left on the chip
  REPORT_DONE,       // an OUTCOME_ code, libfprint's words for it
  REPORT_WAITED,     // the token of a wait, after all that the driver had to say by then
};

enum { CONFINED_FILES = 1, CONFINED_CALLS = 2 };

enum {
  CAN_IDENTIFY = 1,
  CAN_STORE = 2,
  CAN_LIST = 4,
  CAN_DELETE = 8,
  CAN_CLEAR = 16,
  IS_ALWAYS_ON = 32,
  IS_IMAGE_READER = 64,
};

enum { STATE_WANTS_FINGER = 1, STATE_FEELS_FINGER = 2, STATE_HOT = 4, STATE_SWITCHING_OFF = 8 };

enum {
  OUTCOME_SUCCESS,
  OUTCOME_FAULT,
  OUTCOME_CANCELLED,
  OUTCOME_TIMED_OUT,
  OUTCOME_REMOVED,
  OUTCOME_TOO_HOT,
  OUTCOME_FULL,
  OUTCOME_DUPLICATE,
  OUTCOME_NOT_FOUND,
  OUTCOME_RETRY_GENERAL,
  OUTCOME_RETRY_TOO_SHORT,
  OUTCOME_RETRY_CENTER_FINGER,
  OUTCOME_RETRY_REMOVE_FINGER,
};
