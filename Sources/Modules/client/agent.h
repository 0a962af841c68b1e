// The client of the agent's socket that both modules share.
//
// It runs inside other people's programs, so it keeps no state, touches no signal, and holds its one descriptor only for
// the length of a call.
#pragma once
#include <jansson.h>
#include <stdbool.h>

#define AGENT_SOCKET "/run/thumblatch/agent.sock"

struct agent_call {
  const char *socket;
  // Besides root and the user thumblatchd, the program's own user may be the one who listens at the socket.
  bool trusts_own_user;
  const char *method;
  json_t *parameters;
  // For how many seconds the whole call may go on.
  int patience;
  // Optional. A shorter time within which the first event or the reply must come.
  int patience_for_first_reply;
  // Optional. Gets each sentence that the person at the reader should see.
  void (*tell)(void *context, const char *sentence, bool is_problem);
  // Optional. Asked several times a second whether to withdraw the call.
  bool (*gives_up)(void *context);
  void *context;
};

struct agent_error {
  // One of the agent's codes, or "unreachable".
  char code[32];
  char message[1024];
};

// Returns the reply's members, which the caller must release, or NULL with `error` filled in.
json_t *agent_call(const struct agent_call *call, struct agent_error *error);

// A member that is a string, or else "".
const char *text_member(const json_t *object, const char *name);
