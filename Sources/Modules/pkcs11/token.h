#pragma once
#include <p11-kit/pkcs11.h>

// Returns from the function with the status of `call`, unless that is CKR_OK.
#define TRY(call)                          \
  do {                                     \
    CK_RV outcome = (call);                \
    if (outcome != CKR_OK) return outcome; \
  } while (0)

enum { only_slot = 0 };

CK_RV check_initialized(void);
CK_RV check_slot(CK_SLOT_ID slot);
