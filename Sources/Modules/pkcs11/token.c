// The module's entry point, and what it says of itself: one slot with one read-only token, which signs with ECDSA.
#include "token.h"

#include <string.h>

#include "keys.h"

// PKCS#11's texts are filled up with spaces, and have no NUL.
#define FILL(field, text) memcpy(memset(field, ' ', sizeof field), text, sizeof text - 1)

CK_RV check_slot(CK_SLOT_ID slot) {
  TRY(check_initialized());
  return slot == only_slot ? CKR_OK : CKR_SLOT_ID_INVALID;
}

static CK_RV list_one(CK_ULONG value, CK_ULONG *list, CK_ULONG *count) {
  if (!count) return CKR_ARGUMENTS_BAD;
  CK_ULONG room = *count;
  *count = 1;
  if (!list) return CKR_OK;
  if (room < 1) return CKR_BUFFER_TOO_SMALL;
  list[0] = value;
  return CKR_OK;
}

CK_RV C_GetInfo(CK_INFO *info) {
  TRY(check_initialized());
  if (!info) return CKR_ARGUMENTS_BAD;
  *info = (CK_INFO){.cryptokiVersion = {2, 40}, .libraryVersion = {1, 0}};
  FILL(info->manufacturerID, "thumblatch");
  FILL(info->libraryDescription, "Keys in thumblatch's vault");
  return CKR_OK;
}

CK_RV C_GetSlotList(CK_BBOOL with_token, CK_SLOT_ID *slots, CK_ULONG *count) {
  (void)with_token;
  TRY(check_initialized());
  return list_one(only_slot, slots, count);
}

// Without CKF_HW_SLOT, NSS keeps no copy of the token's objects, which change with the operator.
CK_RV C_GetSlotInfo(CK_SLOT_ID slot, CK_SLOT_INFO *info) {
  TRY(check_slot(slot));
  if (!info) return CKR_ARGUMENTS_BAD;
  *info = (CK_SLOT_INFO){.flags = CKF_TOKEN_PRESENT};
  FILL(info->slotDescription, "thumblatch");
  FILL(info->manufacturerID, "thumblatch");
  return CKR_OK;
}

CK_RV C_GetTokenInfo(CK_SLOT_ID slot, CK_TOKEN_INFO *info) {
  TRY(check_slot(slot));
  if (!info) return CKR_ARGUMENTS_BAD;
  const CK_ULONG unknown = CK_UNAVAILABLE_INFORMATION;
  *info = (CK_TOKEN_INFO){
      .flags = CKF_TOKEN_INITIALIZED | CKF_USER_PIN_INITIALIZED | CKF_WRITE_PROTECTED,
      .ulMaxSessionCount = CK_EFFECTIVELY_INFINITE, .ulSessionCount = unknown,
      .ulMaxRwSessionCount = unknown, .ulRwSessionCount = unknown, .ulMaxPinLen = longest_text,
      .ulTotalPublicMemory = unknown, .ulFreePublicMemory = unknown,
      .ulTotalPrivateMemory = unknown, .ulFreePrivateMemory = unknown,
  };
  FILL(info->label, "thumblatch");
  FILL(info->manufacturerID, "thumblatch");
  FILL(info->model, "vault");
  FILL(info->serialNumber, "1");
  FILL(info->utcTime, "");
  return CKR_OK;
}

CK_RV C_GetMechanismList(CK_SLOT_ID slot, CK_MECHANISM_TYPE *mechanisms, CK_ULONG *count) {
  TRY(check_slot(slot));
  return list_one(CKM_ECDSA, mechanisms, count);
}

CK_RV C_GetMechanismInfo(CK_SLOT_ID slot, CK_MECHANISM_TYPE mechanism, CK_MECHANISM_INFO *info) {
  TRY(check_slot(slot));
  if (!info) return CKR_ARGUMENTS_BAD;
  if (mechanism != CKM_ECDSA) return CKR_MECHANISM_INVALID;
  *info = (CK_MECHANISM_INFO){256, 256, CKF_SIGN | CKF_EC_F_P | CKF_EC_NAMEDCURVE | CKF_EC_UNCOMPRESS};
  return CKR_OK;
}

// PKCS#11 wants a function in every place of the list. This one reads no argument, so it can stand in for any.
static CK_RV not_supported(void) { return CKR_FUNCTION_NOT_SUPPORTED; }

#define HAS(name) .name = name
#define LACKS(name) .name = (CK_##name)(void (*)(void))not_supported

static CK_FUNCTION_LIST functions = {
    .version = {2, 40},
    HAS(C_Initialize), HAS(C_Finalize), HAS(C_GetInfo), HAS(C_GetFunctionList), HAS(C_GetSlotList), HAS(C_GetSlotInfo),
    HAS(C_GetTokenInfo), HAS(C_GetMechanismList), HAS(C_GetMechanismInfo), HAS(C_OpenSession), HAS(C_CloseSession),
    HAS(C_CloseAllSessions), HAS(C_GetSessionInfo), HAS(C_Login), HAS(C_Logout), HAS(C_GetAttributeValue),
    HAS(C_FindObjectsInit), HAS(C_FindObjects), HAS(C_FindObjectsFinal), HAS(C_SignInit), HAS(C_Sign),
    LACKS(C_InitToken), LACKS(C_InitPIN), LACKS(C_SetPIN), LACKS(C_GetOperationState), LACKS(C_SetOperationState),
    LACKS(C_CreateObject), LACKS(C_CopyObject), LACKS(C_DestroyObject), LACKS(C_GetObjectSize),
    LACKS(C_SetAttributeValue), LACKS(C_EncryptInit), LACKS(C_Encrypt), LACKS(C_EncryptUpdate), LACKS(C_EncryptFinal),
    LACKS(C_DecryptInit), LACKS(C_Decrypt), LACKS(C_DecryptUpdate), LACKS(C_DecryptFinal), LACKS(C_DigestInit),
    LACKS(C_Digest), LACKS(C_DigestUpdate), LACKS(C_DigestKey), LACKS(C_DigestFinal), LACKS(C_SignUpdate),
    LACKS(C_SignFinal), LACKS(C_SignRecoverInit), LACKS(C_SignRecover), LACKS(C_VerifyInit), LACKS(C_Verify),
    LACKS(C_VerifyUpdate), LACKS(C_VerifyFinal), LACKS(C_VerifyRecoverInit), LACKS(C_VerifyRecover),
    LACKS(C_DigestEncryptUpdate), LACKS(C_DecryptDigestUpdate), LACKS(C_SignEncryptUpdate), LACKS(C_DecryptVerifyUpdate),
    LACKS(C_GenerateKey), LACKS(C_GenerateKeyPair), LACKS(C_WrapKey), LACKS(C_UnwrapKey), LACKS(C_DeriveKey),
    LACKS(C_SeedRandom), LACKS(C_GenerateRandom), LACKS(C_GetFunctionStatus), LACKS(C_CancelFunction),
    LACKS(C_WaitForSlotEvent),
};

__attribute__((visibility("default"))) CK_RV C_GetFunctionList(CK_FUNCTION_LIST **list) {
  if (!list) return CKR_ARGUMENTS_BAD;
  *list = &functions;
  return CKR_OK;
}
