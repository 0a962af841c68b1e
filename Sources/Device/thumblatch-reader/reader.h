// thumblatch-reader: the process in which the agent runs libfprint. It passes calls in and events out, and decides
// nothing. It is in C because a second Swift runtime would take more memory than libfprint does.
#pragma once
#include <fprint.h>
#include <reader_wire.h>
#include <stdbool.h>
#include <stdint.h>

// channel.c

typedef struct {
  const uint8_t *next;
  size_t left;
} Fields;

/// Calls `handle` on the main loop with each of the agent's requests, and ends the process when the agent has gone.
void take_requests(void (*handle)(Fields *));
uint32_t take_number(Fields *fields);
/// NULL if libfprint refuses the print.
FpPrint *take_print(Fields *fields);

/// `layout` has a letter for each further argument: n for a number, t for a text and p for a print. Either of the last
/// two may be NULL.
void report(uint32_t kind, const char *layout, ...);

// confinement.c

/// Gives up for good all that driving a reader does not need. Call it before any thread starts. Returns CONFINED_ flags
/// for the means that this kernel has.
uint32_t confine(bool allows_virtual);

// devices.c

/// Greets the agent, reports the readers that are plugged in, and from then on all that happens to them.
void find_devices(uint32_t confinement);
/// NULL once it has been unplugged and closed.
FpDevice *device_numbered(uint32_t number);
void describe_device(FpDevice *device);

// operations.c

void handle_request(Fields *fields);
