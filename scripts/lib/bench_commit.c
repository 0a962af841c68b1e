// The least that a backend can do for an approval: check one signature, and commit one row.
#include <libpq-fe.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void require(int holds, const char *doing) {
  if (holds) return;
  fprintf(stderr, "The bare loop cannot %s.\n", doing);
  abort();
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

// Does both over and over on a connection of its own, and returns how many times.
int check_and_commit(const char *url, double seconds) {
  unsigned char message[640] = {0}, digest[32], signature[72];
  size_t size = sizeof signature;
  EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
  require(context && EVP_Digest(message, sizeof message, digest, NULL, EVP_sha256(), NULL) == 1 &&
              EVP_PKEY_sign_init(context) == 1 && EVP_PKEY_sign(context, signature, &size, digest, 32) == 1 &&
              EVP_PKEY_verify_init(context) == 1,
          "sign");
  PGconn *database = PQconnectdb(url);
  PQclear(PQprepare(database, "add", "INSERT INTO bare (signed) VALUES ($1)", 1, NULL));

  const char *values[] = {(const char *)message};
  const int lengths[] = {sizeof message}, binary[] = {1};
  int count = 0;
  for (double end = now() + seconds; now() < end; count++) {
    require(EVP_Digest(message, sizeof message, digest, NULL, EVP_sha256(), NULL) == 1 &&
                EVP_PKEY_verify(context, signature, size, digest, 32) == 1,
            "verify");
    PGresult *result = PQexecPrepared(database, "add", 1, values, lengths, binary, 1);
    require(PQresultStatus(result) == PGRES_COMMAND_OK, "commit");
    PQclear(result);
  }
  PQfinish(database);
  EVP_PKEY_CTX_free(context);
  EVP_PKEY_free(key);
  return count;
}
