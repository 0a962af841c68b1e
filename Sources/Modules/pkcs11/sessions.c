// All of the module's state: its sessions, and the handles that it has given to keys. One lock guards it, and is never held
// while the agent is asked, so a thread that waits for a touch holds up neither other threads nor a fork.
#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "attributes.h"
#include "token.h"

// Each key has a handle for each of these.
static const CK_OBJECT_CLASS classes[] = {CKO_PRIVATE_KEY, CKO_PUBLIC_KEY, CKO_CERTIFICATE};
enum { class_count = sizeof classes / sizeof *classes };

struct session {
  struct session *next;
  CK_SESSION_HANDLE handle;
  // What a search has found and not yet handed out. NULL while there is no search.
  CK_OBJECT_HANDLE *found;
  size_t found_count, found_taken;
  // The key of the signature that is being prepared, and the PIN that was given for that one signature.
  CK_OBJECT_HANDLE signer;
  char pin[longest_text + 1];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_initialized, is_inherited;
static struct session *sessions;
static CK_SESSION_HANDLE last_session;
// Every key that was ever listed, so that a handle never passes to another key.
static struct key *keys;
static size_t key_count;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static CK_RV leave(CK_RV status) {
  unlock();
  return status;
}

// PKCS#11 has a child initialize the module again. One that does not can go on with its parent's sessions.
static void unlock_in_child(void) {
  is_inherited = true;
  unlock();
}

__attribute__((constructor)) static void prepare_for_forks(void) { pthread_atfork(lock, unlock, unlock_in_child); }

// Takes the lock if it succeeds.
static CK_RV enter(void) {
  lock();
  return is_initialized ? CKR_OK : leave(CKR_CRYPTOKI_NOT_INITIALIZED);
}

// Takes the lock if it succeeds.
static CK_RV enter_session(CK_SESSION_HANDLE handle, struct session **session) {
  TRY(enter());
  for (*session = sessions; *session; *session = (*session)->next)
    if ((*session)->handle == handle) return CKR_OK;
  return leave(CKR_SESSION_HANDLE_INVALID);
}

// Closes the session with this handle or, with CK_INVALID_HANDLE, all.
static void close_sessions(CK_SESSION_HANDLE handle) {
  for (struct session **link = &sessions, *session; (session = *link);) {
    if (handle != CK_INVALID_HANDLE && session->handle != handle) {
      link = &session->next;
      continue;
    }
    *link = session->next;
    free(session->found);
    explicit_bzero(session, sizeof *session);
    free(session);
  }
}

static void forget_everything(void) {
  close_sessions(CK_INVALID_HANDLE);
  free(keys);
  keys = NULL, key_count = 0, is_initialized = is_inherited = false;
}

static CK_OBJECT_CLASS class_of(CK_OBJECT_HANDLE object) { return classes[(object - 1) % class_count]; }

// NULL if the handle is no object's.
static const struct key *key_of(CK_OBJECT_HANDLE object) {
  if (object == CK_INVALID_HANDLE || (object - 1) / class_count >= key_count) return NULL;
  const struct key *key = &keys[(object - 1) / class_count];
  return class_of(object) == CKO_CERTIFICATE && key->certificate_size == 0 ? NULL : key;
}

// Returns the first of the key's handles, or CK_INVALID_HANDLE without memory.
static CK_OBJECT_HANDLE remember(const struct key *key) {
  size_t index = 0;
  while (index < key_count && !is_same_key(&keys[index], key)) index++;
  if (index == key_count) {
    struct key *larger = reallocarray(keys, key_count + 1, sizeof *keys);
    if (!larger) return CK_INVALID_HANDLE;
    keys = larger, key_count++;
  }
  keys[index] = *key;
  return index * class_count + 1;
}

CK_RV check_initialized(void) {
  TRY(enter());
  return leave(CKR_OK);
}

CK_RV C_Initialize(void *pointer) {
  const CK_C_INITIALIZE_ARGS *arguments = pointer;
  if (arguments && arguments->pReserved) return CKR_ARGUMENTS_BAD;
  if (arguments && arguments->CreateMutex && !(arguments->flags & CKF_OS_LOCKING_OK)) return CKR_CANT_LOCK;
  lock();
  if (is_initialized && !is_inherited) return leave(CKR_CRYPTOKI_ALREADY_INITIALIZED);
  forget_everything();
  // Jansson would seed itself at its first use, and a child that was forked in that moment would wait for it for ever.
  json_object_seed(0);
  is_initialized = true;
  return leave(CKR_OK);
}

CK_RV C_Finalize(void *reserved) {
  if (reserved) return CKR_ARGUMENTS_BAD;
  TRY(enter());
  forget_everything();
  return leave(CKR_OK);
}

CK_RV C_OpenSession(CK_SLOT_ID slot, CK_FLAGS flags, void *application, CK_NOTIFY notify, CK_SESSION_HANDLE *handle) {
  (void)application, (void)notify;
  TRY(check_slot(slot));
  if (!handle) return CKR_ARGUMENTS_BAD;
  if (!(flags & CKF_SERIAL_SESSION)) return CKR_SESSION_PARALLEL_NOT_SUPPORTED;
  TRY(enter());
  struct session *session = calloc(1, sizeof *session);
  if (!session) return leave(CKR_HOST_MEMORY);
  *handle = session->handle = ++last_session;
  session->next = sessions;
  sessions = session;
  return leave(CKR_OK);
}

CK_RV C_CloseSession(CK_SESSION_HANDLE handle) {
  struct session *session;
  TRY(enter_session(handle, &session));
  close_sessions(handle);
  return leave(CKR_OK);
}

CK_RV C_CloseAllSessions(CK_SLOT_ID slot) {
  TRY(check_slot(slot));
  lock();
  close_sessions(CK_INVALID_HANDLE);
  return leave(CKR_OK);
}

CK_RV C_GetSessionInfo(CK_SESSION_HANDLE handle, CK_SESSION_INFO *info) {
  struct session *session;
  if (!info) return CKR_ARGUMENTS_BAD;
  TRY(enter_session(handle, &session));
  *info = (CK_SESSION_INFO){.slotID = only_slot, .state = CKS_RO_PUBLIC_SESSION, .flags = CKF_SERIAL_SESSION};
  return leave(CKR_OK);
}

// The token needs no login, and one as the user gains nothing. A PIN counts only for the signature that it is given for.
CK_RV C_Login(CK_SESSION_HANDLE handle, CK_USER_TYPE user, CK_UTF8CHAR *pin, CK_ULONG length) {
  struct session *session;
  if (!pin && length > 0) return CKR_ARGUMENTS_BAD;
  TRY(enter_session(handle, &session));
  if (user != CKU_CONTEXT_SPECIFIC) return leave(user == CKU_USER ? CKR_OK : CKR_USER_TYPE_INVALID);
  if (session->signer == CK_INVALID_HANDLE) return leave(CKR_OPERATION_NOT_INITIALIZED);
  if (length > longest_text || (length > 0 && memchr(pin, 0, length))) return leave(CKR_PIN_INCORRECT);
  explicit_bzero(session->pin, sizeof session->pin);
  if (length > 0) memcpy(session->pin, pin, length);
  return leave(CKR_OK);
}

CK_RV C_Logout(CK_SESSION_HANDLE handle) {
  struct session *session;
  TRY(enter_session(handle, &session));
  return leave(CKR_OK);
}

// Browsers and GnuTLS search every token for trust settings, which is no reason to call the agent.
static bool may_match(const CK_ATTRIBUTE *template, CK_ULONG count) {
  for (CK_ULONG index = 0; index < count; index++) {
    const CK_ATTRIBUTE *wanted = &template[index];
    if (wanted->type != CKA_CLASS || !wanted->pValue || wanted->ulValueLen != sizeof *classes) continue;
    for (size_t class = 0; class < class_count; class++)
      if (memcmp(wanted->pValue, &classes[class], sizeof *classes) == 0) return true;
    return false;
  }
  return true;
}

static CK_RV begin_search(CK_SESSION_HANDLE handle, const struct key *listed, size_t listed_count,
                          const CK_ATTRIBUTE *template, CK_ULONG count) {
  struct session *session;
  TRY(enter_session(handle, &session));
  if (session->found) return leave(CKR_OPERATION_ACTIVE);
  CK_OBJECT_HANDLE *found = calloc(listed_count * class_count + 1, sizeof *found);
  if (!found) return leave(CKR_HOST_MEMORY);
  session->found_count = session->found_taken = 0;
  for (size_t index = 0; index < listed_count; index++) {
    CK_OBJECT_HANDLE first = remember(&listed[index]);
    if (first == CK_INVALID_HANDLE) {
      free(found);
      return leave(CKR_HOST_MEMORY);
    }
    for (CK_OBJECT_HANDLE object = first; object < first + class_count; object++)
      if (key_of(object) && has_attributes(key_of(object), class_of(object), template, count))
        found[session->found_count++] = object;
  }
  session->found = found;
  return leave(CKR_OK);
}

CK_RV C_FindObjectsInit(CK_SESSION_HANDLE handle, CK_ATTRIBUTE *template, CK_ULONG count) {
  if (!template && count > 0) return CKR_ARGUMENTS_BAD;
  TRY(check_initialized());
  size_t listed_count = 0;
  struct key *listed = may_match(template, count) ? list_keys(&listed_count) : NULL;
  CK_RV status = begin_search(handle, listed, listed_count, template, count);
  free(listed);
  return status;
}

CK_RV C_FindObjects(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE *objects, CK_ULONG room, CK_ULONG *count) {
  struct session *session;
  if (!objects || !count) return CKR_ARGUMENTS_BAD;
  TRY(enter_session(handle, &session));
  if (!session->found) return leave(CKR_OPERATION_NOT_INITIALIZED);
  for (*count = 0; *count < room && session->found_taken < session->found_count;)
    objects[(*count)++] = session->found[session->found_taken++];
  return leave(CKR_OK);
}

CK_RV C_FindObjectsFinal(CK_SESSION_HANDLE handle) {
  struct session *session;
  TRY(enter_session(handle, &session));
  if (!session->found) return leave(CKR_OPERATION_NOT_INITIALIZED);
  free(session->found);
  session->found = NULL;
  return leave(CKR_OK);
}

CK_RV C_GetAttributeValue(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE object, CK_ATTRIBUTE *template, CK_ULONG count) {
  struct session *session;
  if (!template && count > 0) return CKR_ARGUMENTS_BAD;
  TRY(enter_session(handle, &session));
  const struct key *key = key_of(object);
  return leave(key ? get_attributes(key, class_of(object), template, count) : CKR_OBJECT_HANDLE_INVALID);
}

CK_RV C_SignInit(CK_SESSION_HANDLE handle, CK_MECHANISM *mechanism, CK_OBJECT_HANDLE object) {
  struct session *session;
  if (!mechanism) return CKR_ARGUMENTS_BAD;
  TRY(enter_session(handle, &session));
  if (session->signer != CK_INVALID_HANDLE) return leave(CKR_OPERATION_ACTIVE);
  if (mechanism->mechanism != CKM_ECDSA) return leave(CKR_MECHANISM_INVALID);
  if (!key_of(object)) return leave(CKR_KEY_HANDLE_INVALID);
  if (class_of(object) != CKO_PRIVATE_KEY) return leave(CKR_KEY_FUNCTION_NOT_PERMITTED);
  session->signer = object;
  return leave(CKR_OK);
}

// Closing the session from another thread is PKCS#11's only way to end a wait.
static bool is_closed(void *handle) {
  CK_SESSION_INFO info;
  return C_GetSessionInfo(*(CK_SESSION_HANDLE *)handle, &info) != CKR_OK;
}

CK_RV C_Sign(CK_SESSION_HANDLE handle, CK_BYTE *hash, CK_ULONG hash_size, CK_BYTE *signature, CK_ULONG *size) {
  struct session *session;
  TRY(enter_session(handle, &session));
  if (session->signer == CK_INVALID_HANDLE) return leave(CKR_OPERATION_NOT_INITIALIZED);
  // Asking for the size leaves the signature to be made, and costs no touch.
  if (size && (!signature || *size < signature_size)) {
    *size = signature_size;
    return leave(signature ? CKR_BUFFER_TOO_SMALL : CKR_OK);
  }
  struct key key = *key_of(session->signer);
  char pin[sizeof session->pin];
  memcpy(pin, session->pin, sizeof pin);
  explicit_bzero(session->pin, sizeof pin);
  session->signer = CK_INVALID_HANDLE;
  unlock();

  CK_RV status = !size || !hash   ? CKR_ARGUMENTS_BAD
                 : hash_size == 0 ? CKR_DATA_LEN_RANGE
                                  : sign_hash(&key, pin, hash, hash_size, signature, is_closed, &handle);
  explicit_bzero(pin, sizeof pin);
  if (status == CKR_OK) *size = signature_size;
  return status;
}
