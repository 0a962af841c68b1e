#include "CCurl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

// The functions that Swift calls under their own names: result, name, parameters and arguments.
#define FORWARDED(F) \
  F(CURL *, easy_init, (void), ()) \
  F(void, easy_cleanup, (CURL *easy), (easy)) \
  F(const char *, easy_strerror, (CURLcode code), (code)) \
  F(struct curl_header *, easy_nextheader, (CURL *easy, unsigned origin, int request, struct curl_header *previous), \
    (easy, origin, request, previous)) \
  F(CURLM *, multi_init, (void), ()) \
  F(CURLMcode, multi_cleanup, (CURLM *multi), (multi)) \
  F(CURLMcode, multi_add_handle, (CURLM *multi, CURL *easy), (multi, easy)) \
  F(CURLMcode, multi_remove_handle, (CURLM *multi, CURL *easy), (multi, easy)) \
  F(CURLMcode, multi_socket_action, (CURLM *multi, curl_socket_t socket, int events, int *running), \
    (multi, socket, events, running)) \
  F(CURLMsg *, multi_info_read, (CURLM *multi, int *left), (multi, left)) \
  F(const char *, multi_strerror, (CURLMcode code), (code)) \
  F(struct curl_slist *, slist_append, (struct curl_slist *list, const char *line), (list, line)) \
  F(void, slist_free_all, (struct curl_slist *list), (list)) \
  F(time_t, getdate, (const char *text, const time_t *unused), (text, unused)) \
  F(curl_version_info_data *, version_info, (CURLversion age), (age))

#define ALL(F) FORWARDED(F) F(, global_init, , ) F(, easy_setopt, , ) F(, easy_getinfo, , ) F(, multi_setopt, , )

#define POINTER(result, name, parameters, arguments) __typeof__(curl_##name) *name;
static struct {
  ALL(POINTER)
} libcurl;

// They are hidden, so that libcurl's calls to itself do not come here.
#define FORWARD(result, name, parameters, arguments) \
  __attribute__((visibility("hidden"))) result curl_##name parameters { return libcurl.name arguments; }
FORWARDED(FORWARD)

static atomic_bool is_loaded;

static const char *load(void) {
  void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) return dlerror();
#define FIND(result, name, parameters, arguments) \
  if ((libcurl.name = dlsym(library, "curl_" #name)) == NULL) return "it is older than 7.87";
  ALL(FIND)
  CURLcode code = libcurl.global_init(CURL_GLOBAL_DEFAULT);
  if (code != CURLE_OK) return libcurl.easy_strerror(code);
  is_loaded = true;
  return NULL;
}

const char *curl_load(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  const char *failure = is_loaded ? NULL : load();
  pthread_mutex_unlock(&lock);
  return failure;
}

bool curl_is_loaded(void) { return is_loaded; }

CURLcode curl_easy_set_long(CURL *easy, CURLoption option, long value) {
  return libcurl.easy_setopt(easy, option, value);
}

CURLcode curl_easy_set_string(CURL *easy, CURLoption option, const char *value) {
  return libcurl.easy_setopt(easy, option, value);
}

CURLcode curl_easy_set_pointer(CURL *easy, CURLoption option, const void *value) {
  return libcurl.easy_setopt(easy, option, value);
}

CURLcode curl_easy_set_writer(CURL *easy, CURLoption option, curl_write_callback value) {
  return libcurl.easy_setopt(easy, option, value);
}

CURLcode curl_easy_set_prereq(CURL *easy, curl_prereq_callback value) {
  return libcurl.easy_setopt(easy, CURLOPT_PREREQFUNCTION, value);
}

long curl_easy_get_long(CURL *easy, CURLINFO info) {
  long value = 0;
  libcurl.easy_getinfo(easy, info, &value);
  return value;
}

void curl_multi_set_callbacks(CURLM *multi, curl_socket_callback on_socket, curl_multi_timer_callback on_timer,
                              void *context) {
  libcurl.multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
  libcurl.multi_setopt(multi, CURLMOPT_SOCKETDATA, context);
  libcurl.multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer);
  libcurl.multi_setopt(multi, CURLMOPT_TIMERDATA, context);
}
