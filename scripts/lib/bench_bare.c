// The baseline of scripts/bench-keys: each key operation as the bare call to OpenSSL or to tpm2-tss.
//
// The TPM's keys have the agent's attributes and a password of 32 bytes. Its commands go through a salted
// HMAC session that encrypts the same parameters as the agent's.
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <tss2/tss2_esys.h>
#include <tss2/tss2_tctildr.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))
#define TSS(call) REQUIRE((call) == TSS2_RC_SUCCESS)
#define NONE ESYS_TR_NONE

static EVP_PKEY *own, *peer;

void file_start(void) { REQUIRE((own = EVP_EC_gen("P-256")) && (peer = EVP_EC_gen("P-256"))); }

void file_create(void) { EVP_PKEY_free(EVP_EC_gen("P-256")); }

void file_sign(void) {
  unsigned char digest[32] = {1}, signature[72];
  size_t length = sizeof signature;
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(own, NULL);
  REQUIRE(EVP_PKEY_sign_init(context) == 1 && EVP_PKEY_sign(context, signature, &length, digest, 32) == 1);
  EVP_PKEY_CTX_free(context);
}

static void agree(EVP_PKEY *key) {
  unsigned char secret[32];
  size_t length = sizeof secret;
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
  REQUIRE(EVP_PKEY_derive_init(context) == 1 && EVP_PKEY_derive_set_peer(context, peer) == 1);
  REQUIRE(EVP_PKEY_derive(context, secret, &length) == 1);
  EVP_PKEY_CTX_free(context);
}

void file_decrypt(void) { agree(own); }

void file_encrypt(void) {
  EVP_PKEY *ephemeral = EVP_EC_gen("P-256");
  agree(ephemeral);
  EVP_PKEY_free(ephemeral);
}

static ESYS_CONTEXT *esys;
static ESYS_TR root, session, signer, decrypter;
static TPM2B_ECC_POINT point;
static const TPM2B_AUTH password = {.size = 32, .buffer = {[0] = 1, [31] = 1}};

static ESYS_TR encrypting(TPMA_SESSION parameters) {
  TSS(Esys_TRSess_SetAttributes(esys, session, parameters | TPMA_SESSION_CONTINUESESSION, 0xff));
  return session;
}

static TPM2B_PUBLIC p256(TPMA_OBJECT use) {
  return (TPM2B_PUBLIC){
      .publicArea = {
          .type = TPM2_ALG_ECC,
          .nameAlg = TPM2_ALG_SHA256,
          .objectAttributes = use | TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT | TPMA_OBJECT_NODA |
                              TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_USERWITHAUTH,
          .parameters.eccDetail = {.symmetric.algorithm = TPM2_ALG_NULL,
                                   .scheme.scheme = TPM2_ALG_NULL,
                                   .curveID = TPM2_ECC_NIST_P256,
                                   .kdf.scheme = TPM2_ALG_NULL},
      }};
}

// Makes a key, and loads it if `handle` is given.
static void create(TPMA_OBJECT use, ESYS_TR *handle) {
  TPM2B_PUBLIC template = p256(use), *public;
  TPM2B_PRIVATE *private;
  TSS(Esys_Create(esys, root, encrypting(TPMA_SESSION_DECRYPT), NONE, NONE,
                  &(TPM2B_SENSITIVE_CREATE){.sensitive.userAuth = password}, &template, &(TPM2B_DATA){0},
                  &(TPML_PCR_SELECTION){0}, &private, &public, NULL, NULL, NULL));
  if (handle) {
    TSS(Esys_Load(esys, root, encrypting(0), NONE, NONE, private, public, handle));
    TSS(Esys_TR_SetAuth(esys, *handle, &password));
    point.point = public->publicArea.unique.ecc;
  }
  Esys_Free(private);
  Esys_Free(public);
}

void tpm_start(const char *name) {
  TSS2_TCTI_CONTEXT *tcti;
  TSS(Tss2_TctiLdr_Initialize(name, &tcti));
  TSS(Esys_Initialize(&esys, tcti, NULL));
  TPM2B_PUBLIC template = p256(TPMA_OBJECT_RESTRICTED | TPMA_OBJECT_DECRYPT);
  template.publicArea.parameters.eccDetail.symmetric =
      (TPMT_SYM_DEF_OBJECT){.algorithm = TPM2_ALG_AES, .keyBits.aes = 128, .mode.aes = TPM2_ALG_CFB};
  TSS(Esys_CreatePrimary(esys, ESYS_TR_RH_OWNER, ESYS_TR_PASSWORD, NONE, NONE, &(TPM2B_SENSITIVE_CREATE){0},
                         &template, &(TPM2B_DATA){0}, &(TPML_PCR_SELECTION){0}, &root, NULL, NULL, NULL, NULL));
  TPMT_SYM_DEF cipher = {.algorithm = TPM2_ALG_AES, .keyBits.aes = 128, .mode.aes = TPM2_ALG_CFB};
  TSS(Esys_StartAuthSession(esys, root, NONE, NONE, NONE, NONE, NULL, TPM2_SE_HMAC, &cipher, TPM2_ALG_SHA256,
                            &session));
}

void tpm_create(void) { create(TPMA_OBJECT_SIGN_ENCRYPT, NULL); }

// Making a key needs the TPM's last place for objects, so this comes after all calls of `tpm_create`.
void tpm_load(void) {
  create(TPMA_OBJECT_SIGN_ENCRYPT, &signer);
  create(TPMA_OBJECT_DECRYPT, &decrypter);
}

void tpm_sign(void) {
  TPMT_SIG_SCHEME scheme = {.scheme = TPM2_ALG_ECDSA, .details.ecdsa.hashAlg = TPM2_ALG_SHA256};
  TPMT_TK_HASHCHECK no_ticket = {.tag = TPM2_ST_HASHCHECK, .hierarchy = TPM2_RH_NULL};
  TPMT_SIGNATURE *signature;
  TSS(Esys_Sign(esys, signer, encrypting(0), NONE, NONE, &(TPM2B_DIGEST){.size = 32, .buffer = {1}}, &scheme,
                &no_ticket, &signature));
  Esys_Free(signature);
}

void tpm_decrypt(void) {
  TPM2B_ECC_POINT *product;
  TSS(Esys_ECDH_ZGen(esys, decrypter, encrypting(TPMA_SESSION_ENCRYPT), NONE, NONE, &point, &product));
  Esys_Free(product);
}
