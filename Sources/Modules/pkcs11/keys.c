#include "keys.h"

#include <errno.h>
#include <fcntl.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "../client/agent.h"

// In seconds. A prompt lasts two minutes at most.
enum { patience_for_list = 10, patience_for_signature = 150 };

static struct agent_call call_of(const char *method, json_t *parameters, int patience) {
  // In a setuid program, the user chooses neither the socket nor who may listen at it.
  const char *socket = secure_getenv("THUMBLATCH_SOCKET");
  return (struct agent_call){.socket = socket ? socket : AGENT_SOCKET, .trusts_own_user = !getauxval(AT_SECURE),
                             .method = method, .parameters = parameters, .patience = patience};
}

static bool has(const json_t *object, const char *name, const char *value) {
  return strcmp(text_member(object, name), value) == 0;
}

static bool read_public_key(const char *pem, unsigned char *public_key) {
  char base64[160];
  // b64_pton needs room beyond what it decodes.
  unsigned char der[public_key_size + 3];
  if (sscanf(pem, "-----BEGIN PUBLIC KEY-----%159[^-]", base64) != 1 || b64_pton(base64, der, sizeof der) != public_key_size)
    return false;
  memcpy(public_key, der, public_key_size);
  return true;
}

static bool read_key(const json_t *info, struct key *key) {
  const json_t *versions = json_object_get(info, "versions");
  const json_t *newest = json_array_get(versions, json_array_size(versions) - 1);
  const char *name = text_member(info, "name");
  if (!has(info, "use", "sign") || !has(info, "state", "ready") || strlen(name) >= sizeof key->name ||
      !read_public_key(text_member(newest, "public_key"), key->public_key))
    return false;
  strcpy(key->name, name);
  key->version = json_integer_value(json_object_get(newest, "version"));
  key->is_devices = has(info, "owner", "device");
  key->is_exportable = json_is_true(json_object_get(info, "exportable"));
  // PKCS#11 cannot say whose PIN it is, so a quorum gives its PINs at the device.
  key->needs_pin = (has(info, "proof", "pin") || has(info, "proof", "finger-and-pin")) && !json_object_get(info, "quorum");
  int size = b64_pton(text_member(info, "certificate"), key->certificate, sizeof key->certificate);
  key->certificate_size = size > 0 ? (size_t)size : 0;
  return true;
}

// The operator's keys come first, and a name means theirs if the device has it too.
static bool is_hidden(const json_t *infos, size_t index) {
  const char *name = text_member(json_array_get(infos, index), "name");
  while (index-- > 0)
    if (has(json_array_get(infos, index), "name", name)) return true;
  return false;
}

static json_t *ask_for_keys(json_t *parameters, struct agent_error *error) {
  struct agent_call call = call_of("ListKeys", parameters, patience_for_list);
  json_t *reply = agent_call(&call, error);
  json_decref(parameters);
  return reply;
}

struct key *list_keys(size_t *count) {
  struct agent_error error;
  json_t *reply = ask_for_keys(json_object(), &error);
  if (!reply && strcmp(error.code, "locked") == 0) reply = ask_for_keys(json_pack("{s:s}", "owner", "device"), &error);
  const json_t *infos = json_object_get(reply, "keys");
  struct key *keys = calloc(json_array_size(infos), sizeof *keys);
  *count = 0;
  for (size_t index = 0; keys && index < json_array_size(infos); index++)
    if (!is_hidden(infos, index) && read_key(json_array_get(infos, index), &keys[*count])) ++*count;
  json_decref(reply);
  return keys;
}

// A backup can be imported under another name, so the public key alone does not tell two keys apart.
bool is_same_key(const struct key *one, const struct key *other) {
  return memcmp(one->public_key, other->public_key, public_key_size) == 0 && strcmp(one->name, other->name) == 0 &&
         one->is_devices == other->is_devices;
}

// PKCS#11 has no way to ask for a touch. A program in the foreground of a terminal gets a line there, outside its output.
static void tell(void *context, const char *sentence, bool is_problem) {
  (void)context, (void)is_problem;
  int terminal = open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
  if (terminal < 0) return;
  if (tcgetpgrp(terminal) == getpgrp()) dprintf(terminal, "%s\r\n", sentence);
  close(terminal);
}

static CK_RV translate(const char *code) {
  static const struct {
    const char *code;
    CK_RV status;
  } statuses[] = {
      {"cancelled", CKR_FUNCTION_CANCELED},     {"timed_out", CKR_FUNCTION_CANCELED},
      {"wrong_pin", CKR_PIN_INCORRECT},         {"pin_blocked", CKR_PIN_LOCKED},
      {"locked_out", CKR_PIN_LOCKED},           {"pin_required", CKR_PIN_LOCKED},
      {"locked", CKR_USER_NOT_LOGGED_IN},       {"not_found", CKR_KEY_HANDLE_INVALID},
      {"expired", CKR_KEY_HANDLE_INVALID},      {"enrollment_changed", CKR_KEY_HANDLE_INVALID},
      {"not_permitted", CKR_FUNCTION_REJECTED}, {"rate_limited", CKR_FUNCTION_REJECTED},
      {"unreachable", CKR_DEVICE_ERROR},
  };
  for (size_t index = 0; index < sizeof statuses / sizeof *statuses; index++)
    if (strcmp(code, statuses[index].code) == 0) return statuses[index].status;
  return CKR_FUNCTION_FAILED;
}

// The program may have found the key long ago, and its name may now stand for another operator's or a newer version.
static bool is_still_listed(const struct key *key) {
  size_t count;
  struct key *keys = list_keys(&count);
  bool is_listed = false;
  for (size_t index = 0; index < count; index++) is_listed |= is_same_key(key, &keys[index]);
  free(keys);
  return is_listed;
}

static json_t *parameters_to_sign(const struct key *key, const char *pin, const unsigned char *hash, size_t hash_size) {
  // ECDSA reads a hash as a number, of which only the leftmost 256 bits count.
  unsigned char digest[32] = {0};
  size_t used = hash_size < sizeof digest ? hash_size : sizeof digest;
  memcpy(digest + sizeof digest - used, hash, used);
  char base64[48], program[33];
  b64_ntop(digest, sizeof digest, base64, sizeof base64);
  snprintf(program, sizeof program, "%s", program_invocation_short_name);
  for (char *letter = program; *letter; letter++)
    if (*letter < ' ' || *letter > '~') *letter = '?';
  return json_pack("{s:s, s:s, s:s, s:b, s:s, s:s+++, s:s*}", "name", key->name, "owner",
                   key->is_devices ? "device" : "operator", "data", base64, "digest", true, "format", "raw", "reason",
                   program, ": sign with the key \"", key->name, "\"", "pin", *pin ? pin : NULL);
}

CK_RV sign_hash(const struct key *key, const char *pin, const unsigned char *hash, size_t hash_size,
                unsigned char *signature, bool (*gives_up)(void *context), void *context) {
  if (!is_still_listed(key)) return CKR_KEY_HANDLE_INVALID;
  struct agent_call call = call_of("Sign", parameters_to_sign(key, pin, hash, hash_size), patience_for_signature);
  call.tell = tell, call.gives_up = gives_up, call.context = context;
  struct agent_error error;
  json_t *reply = agent_call(&call, &error);
  const json_t *sent_pin = json_object_get(call.parameters, "pin");
  if (sent_pin) explicit_bzero((char *)json_string_value(sent_pin), json_string_length(sent_pin));
  json_decref(call.parameters);
  if (!reply) {
    tell(context, error.message, true);
    return translate(error.code);
  }
  unsigned char raw[signature_size + 3];
  bool is_whole = b64_pton(text_member(reply, "data"), raw, sizeof raw) == signature_size;
  bool was_rotated = json_integer_value(json_object_get(reply, "version")) != key->version;
  json_decref(reply);
  if (!is_whole) return CKR_DEVICE_ERROR;
  if (was_rotated) return CKR_KEY_HANDLE_INVALID;
  memcpy(signature, raw, signature_size);
  return CKR_OK;
}
