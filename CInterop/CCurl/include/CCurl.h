#pragma once
#include <curl/curl.h>
#include <stdbool.h>

// CURLOPT_QUICK_EXIT, without which a name lookup cannot be abandoned, came with 7.87.
#if !CURL_AT_LEAST_VERSION(7, 87, 0)
#error "thumblatch needs libcurl 7.87 or later"
#endif

// The programs are not linked against libcurl, because it brings some thirty libraries that only a request needs.

/// Loads and starts libcurl, unless that has been done. It must succeed before any other function here or in curl.h is
/// called. Returns null, or the cause of a failure, which lasts until this thread's next call. Any thread may call it.
const char *curl_load(void);
bool curl_is_loaded(void);

// Swift cannot call variadic functions, so each type of argument gets a function of its own.

CURLcode curl_easy_set_long(CURL *easy, CURLoption option, long value);
CURLcode curl_easy_set_string(CURL *easy, CURLoption option, const char *value);
CURLcode curl_easy_set_pointer(CURL *easy, CURLoption option, const void *value);
CURLcode curl_easy_set_writer(CURL *easy, CURLoption option, curl_write_callback value);
CURLcode curl_easy_set_prereq(CURL *easy, curl_prereq_callback value);
long curl_easy_get_long(CURL *easy, CURLINFO info);
void curl_multi_set_callbacks(CURLM *multi, curl_socket_callback on_socket, curl_multi_timer_callback on_timer,
                              void *context);
