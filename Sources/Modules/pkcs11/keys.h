// The vault's signing keys, as the agent lists and uses them. Nothing here keeps any state.
#pragma once
#include <p11-kit/pkcs11.h>
#include <stdbool.h>
#include <stddef.h>

enum { public_key_size = 91, point_size = 65, signature_size = 64, longest_certificate = 4 << 10, longest_text = 2048 };

// It holds no pointer, so a copy can be used while the module's lock is free.
struct key {
  char name[longest_text + 1];
  bool is_devices, needs_pin, is_exportable;
  long long version;
  // A SubjectPublicKeyInfo, which ends with the point.
  unsigned char public_key[public_key_size];
  // DER. Its size is 0 if there is none.
  unsigned char certificate[longest_certificate];
  size_t certificate_size;
};

// The keys that can sign now, in an array that the caller frees. There are none if the agent refuses or is not running.
struct key *list_keys(size_t *count);

bool is_same_key(const struct key *one, const struct key *other);

// Signs a hash of any length, after whatever proof the key's policy asks for. `pin` may be empty.
CK_RV sign_hash(const struct key *key, const char *pin, const unsigned char *hash, size_t hash_size,
                unsigned char *signature, bool (*gives_up)(void *context), void *context);
