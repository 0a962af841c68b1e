// Authenticates a Unix user by finger. The module reports who asks and from where, and the agent decides.
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <syslog.h>
#include <unistd.h>

#include "../client/agent.h"
#include "origin.h"

#define EXPORTED __attribute__((visibility("default")))

// In seconds. The password is not asked for until the prompt has ended, so the usual wait is short.
enum { usual_timeout = 10, longest_timeout = 120, allowance_for_agent = 10, least_patience = 3 };

struct options {
  const char *socket;
  const char *local_services;
  int timeout;
};

struct conversation {
  pam_handle_t *pam;
  bool has_prompted;
};

static bool read_options(pam_handle_t *pam, int count, const char **arguments, struct options *options) {
  for (int index = 0; index < count; index++) {
    const char *argument = arguments[index];
    char *end = NULL;
    long seconds = strncmp(argument, "timeout=", 8) == 0 ? strtol(argument + 8, &end, 10) : 0;
    if (seconds >= 1 && seconds <= longest_timeout && !*end) {
      options->timeout = (int)seconds;
    } else if (strncmp(argument, "socket=/", 8) == 0) {
      options->socket = argument + 7;
    } else if (strncmp(argument, "local=", 6) == 0) {
      options->local_services = argument + 6;
    } else {
      pam_syslog(pam, LOG_ERR, "The option \"%s\" is not timeout=SECONDS, from 1 to %d, socket=/PATH or local=SERVICES.",
                 argument, longest_timeout);
      return false;
    }
  }
  return true;
}

static const char *text_item(pam_handle_t *pam, int type) {
  const void *item = NULL;
  return pam_get_item(pam, type, &item) == PAM_SUCCESS ? item : NULL;
}

// A setuid program has its user as the real user, unless it has become root entirely and names them in PAM_RUSER.
static bool find_asker(pam_handle_t *pam, uid_t *asker) {
  const char *name = text_item(pam, PAM_RUSER);
  *asker = getuid();
  if (*asker != 0 || !name || !*name) return true;
  const struct passwd *entry = pam_modutil_getpwnam(pam, name);
  if (entry) *asker = entry->pw_uid;
  return entry != NULL;
}

// A finger stands in for the password, so `passwd -l` stops both. Only a privileged program can read the shadow file.
static bool has_locked_password(pam_handle_t *pam, const struct passwd *user) {
  const struct spwd *shadow = pam_modutil_getspnam(pam, user->pw_name);
  const char *hash = shadow ? shadow->sp_pwdp : user->pw_passwd;
  return hash && *hash == '!';
}

// PAM_SILENT is not heeded. sudo always passes it, and nobody should be asked for a finger unseen.
static void tell(void *context, const char *sentence, bool is_problem) {
  struct conversation *conversation = context;
  conversation->has_prompted = true;
  pam_prompt(conversation->pam, is_problem ? PAM_ERROR_MSG : PAM_TEXT_INFO, NULL, "%s", sentence);
}

// sudo blocks Ctrl-C while it authenticates. The signal is only looked at, and stays pending for the program.
static bool is_interrupted(void *context) {
  (void)context;
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGINT) == 1;
}

static int report(const struct agent_error *error, struct conversation *conversation, bool remote) {
  // Most users are not mapped, and their logins should look as they always did.
  if (strcmp(error->code, "not_found") == 0) return PAM_AUTHINFO_UNAVAIL;
  pam_syslog(conversation->pam, LOG_NOTICE, "%s", error->message);
  if (conversation->has_prompted) {
    tell(conversation, error->message, true);
    return PAM_AUTH_ERR;
  }
  // A stranger on the network must not learn who is mapped.
  if (!remote && strcmp(error->code, "unreachable") != 0) tell(conversation, error->message, true);
  return PAM_AUTHINFO_UNAVAIL;
}

EXPORTED int pam_sm_authenticate(pam_handle_t *pam, int flags, int count, const char **arguments) {
  (void)flags;
  struct options options = {.socket = AGENT_SOCKET, .local_services = "", .timeout = usual_timeout};
  if (!read_options(pam, count, arguments, &options)) return PAM_SERVICE_ERR;
  const char *name = NULL;
  int status = pam_get_user(pam, &name, NULL);
  if (status != PAM_SUCCESS) return status == PAM_CONV_AGAIN ? PAM_INCOMPLETE : status;
  const struct passwd *user = name ? pam_modutil_getpwnam(pam, name) : NULL;
  uid_t asker;
  if (!user || !find_asker(pam, &asker)) return PAM_AUTHINFO_UNAVAIL;
  if (has_locked_password(pam, user)) {
    pam_syslog(pam, LOG_NOTICE, "The password of Unix user %u is locked, so no finger is taken.", user->pw_uid);
    return PAM_AUTHINFO_UNAVAIL;
  }

  const char *service = text_item(pam, PAM_SERVICE);
  bool remote = is_remote(service, text_item(pam, PAM_RHOST), asker, options.local_services);
  struct conversation conversation = {.pam = pam};
  struct agent_call call = {
      .socket = options.socket,
      .method = "Authenticate",
      .parameters = json_pack("{s:s, s:I, s:s, s:I, s:b, s:i}", "user", user->pw_name, "uid", (json_int_t)user->pw_uid,
                              "service", service, "asker_uid", (json_int_t)asker, "remote", remote,
                              "timeout", options.timeout),
      .patience = options.timeout + allowance_for_agent,
      // Every login waits this long for an agent that hangs, whether or not its user is mapped.
      .patience_for_first_reply = MAX(least_patience, options.timeout / 3),
      .tell = tell,
      .gives_up = is_interrupted,
      .context = &conversation,
  };
  struct agent_error error;
  json_t *proof = agent_call(&call, &error);
  json_decref(call.parameters);
  if (!proof) return report(&error, &conversation, remote);
  status = strcmp(text_member(proof, "method"), "finger") == 0 ? PAM_SUCCESS : PAM_AUTH_ERR;
  json_decref(proof);
  return status;
}

// There are no credentials to set. Success lets the stack take the same path as it did to authenticate.
EXPORTED int pam_sm_setcred(pam_handle_t *pam, int flags, int count, const char **arguments) {
  (void)pam, (void)flags, (void)count, (void)arguments;
  return PAM_SUCCESS;
}
