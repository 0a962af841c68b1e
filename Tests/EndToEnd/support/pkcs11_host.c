// A program that loads a PKCS#11 module as a server might: pkcs11_host MODULE count|sign|fork
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <p11-kit/pkcs11.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static CK_FUNCTION_LIST *module;

static CK_SESSION_HANDLE open_session(void) {
  CK_SESSION_HANDLE session;
  assert(module->C_OpenSession(0, CKF_SERIAL_SESSION, NULL, NULL, &session) == CKR_OK);
  return session;
}

static CK_ULONG find_keys(CK_SESSION_HANDLE session, CK_OBJECT_HANDLE *keys, CK_ULONG room) {
  CK_OBJECT_CLASS class = CKO_PRIVATE_KEY;
  CK_ULONG count;
  assert(module->C_FindObjectsInit(session, &(CK_ATTRIBUTE){CKA_CLASS, &class, sizeof class}, 1) == CKR_OK);
  assert(module->C_FindObjects(session, keys, room, &count) == CKR_OK);
  assert(module->C_FindObjectsFinal(session) == CKR_OK);
  return count;
}

// Signs a hash of so many bytes, each of which is 1, and prints the signature.
static CK_RV sign(CK_SESSION_HANDLE session, CK_ULONG hash_size) {
  CK_OBJECT_HANDLE key;
  CK_BYTE hash[64], signature[64];
  CK_ULONG size = 0;
  memset(hash, 1, sizeof hash);
  assert(find_keys(session, &key, 1) == 1);
  assert(module->C_GetAttributeValue(session, key, &(CK_ATTRIBUTE){CKA_VALUE, NULL, 0}, 1) == CKR_ATTRIBUTE_SENSITIVE);
  assert(module->C_SignInit(session, &(CK_MECHANISM){CKM_ECDSA, NULL, 0}, key + 99) == CKR_KEY_HANDLE_INVALID);
  assert(module->C_SignInit(session, &(CK_MECHANISM){CKM_ECDSA, NULL, 0}, key) == CKR_OK);
  assert(module->C_Sign(session, hash, hash_size, signature, &size) == CKR_BUFFER_TOO_SMALL && size == 64);
  CK_RV status = module->C_Sign(session, hash, hash_size, signature, &size);
  if (status != CKR_OK) return status;
  flockfile(stdout);
  printf("%lu ", hash_size);
  for (size_t index = 0; index < size; index++) printf("%02x", signature[index]);
  puts("");
  funlockfile(stdout);
  return status;
}

static void *sign_in_own_session(void *hash_size) {
  assert(sign(open_session(), (CK_ULONG)hash_size) == CKR_OK);
  return NULL;
}

static void sign_in_threads(void) {
  const CK_ULONG sizes[] = {20, 32, 48, 64};
  pthread_t threads[4];
  for (int index = 0; index < 4; index++) pthread_create(&threads[index], NULL, sign_in_own_session, (void *)sizes[index]);
  for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
}

static void *wait_in_vain(void *session) {
  assert(sign((CK_SESSION_HANDLE)session, 32) == CKR_FUNCTION_CANCELED);
  return NULL;
}

// A line on standard input says that a thread waits for a touch. A second one lets the forked child end.
static void fork_during_prompt(void) {
  CK_SESSION_HANDLE session = open_session();
  CK_OBJECT_HANDLE key;
  pthread_t thread;
  char line;
  pthread_create(&thread, NULL, wait_in_vain, (void *)session);
  assert(read(0, &line, 1) == 1);
  if (fork() == 0) {
    assert(module->C_Initialize(NULL) == CKR_OK && find_keys(open_session(), &key, 1) == 1);
    _exit(read(0, &line, 1) != 1);
  }
  assert(module->C_CloseSession(session) == CKR_OK);
  pthread_join(thread, NULL);
  int status;
  assert(wait(&status) > 0 && status == 0);
}

static int count_descriptors(void) {
  int count = 0;
  for (int descriptor = 0; descriptor < 256; descriptor++) count += fcntl(descriptor, F_GETFD) >= 0;
  return count;
}

int main(int count, char **arguments) {
  assert(count == 3);
  int descriptors = count_descriptors();
  CK_C_GetFunctionList get_functions = dlsym(dlopen(arguments[1], RTLD_NOW), "C_GetFunctionList");
  assert(get_functions && get_functions(&module) == CKR_OK);
  assert(module->C_Initialize(NULL) == CKR_OK && module->C_Initialize(NULL) == CKR_CRYPTOKI_ALREADY_INITIALIZED);
  CK_OBJECT_HANDLE keys[16];
  if (strcmp(arguments[2], "count") == 0) printf("%lu\n", find_keys(open_session(), keys, 16));
  if (strcmp(arguments[2], "sign") == 0) sign_in_threads();
  if (strcmp(arguments[2], "fork") == 0) fork_during_prompt();
  assert(module->C_Finalize(NULL) == CKR_OK && count_descriptors() == descriptors);
}
