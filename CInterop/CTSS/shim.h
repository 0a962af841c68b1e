#pragma once
#include <stdlib.h>
#include <tss2/tss2_esys.h>
#include <tss2/tss2_mu.h>
#include <tss2/tss2_rc.h>
#include <tss2/tss2_tctildr.h>

// Swift does not import a macro that computes its value. This gives each one as a constant named TSS_….
#define CONSTANT(name) static const uint32_t TSS_##name = TPM2_##name
CONSTANT(RC_AUTH_FAIL);
CONSTANT(RC_BAD_AUTH);
CONSTANT(RC_HANDLE);
CONSTANT(RC_INITIALIZE);
CONSTANT(RC_LOCKOUT);
CONSTANT(RC_NV_SPACE);
CONSTANT(RC_NV_UNINITIALIZED);
CONSTANT(RC_PCR_CHANGED);
CONSTANT(RC_POLICY_FAIL);
CONSTANT(PT_FIRMWARE_VERSION_1);
CONSTANT(PT_FIRMWARE_VERSION_2);
CONSTANT(PT_LOCKOUT_COUNTER);
CONSTANT(PT_MANUFACTURER);
CONSTANT(PT_MAX_AUTH_FAIL);
CONSTANT(PT_VENDOR_STRING_1);
CONSTANT(PT_VENDOR_STRING_4);
#undef CONSTANT
