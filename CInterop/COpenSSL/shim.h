#pragma once
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>
#include <openssl/x509.h>
#include <openssl/x509v3.h>

// An OSSL_PARAM list borrows every name and value, which Swift lends for the length of one call only.
static inline int openssl_kdf_derive(EVP_KDF_CTX *context, unsigned char *output, size_t output_size,
                                     const char *digest, const unsigned char *key, size_t key_size,
                                     const unsigned char *info, size_t info_size) {
  const OSSL_PARAM parameters[] = {
      OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, (char *)digest, 0),
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)key, key_size),
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (void *)info, info_size),
      OSSL_PARAM_construct_end(),
  };
  return EVP_KDF_derive(context, output, output_size, parameters);
}

// NULL unless the point is on P-256. It is many times quicker than d2i_PUBKEY, which tries every decoder.
static inline EVP_PKEY *openssl_p256_public_key(const unsigned char *point, size_t point_size) {
  OSSL_PARAM parameters[] = {
      OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, "prime256v1", 0),
      OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, (void *)point, point_size),
      OSSL_PARAM_construct_end(),
  };
  EVP_PKEY *key = NULL;
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
  if (context && EVP_PKEY_fromdata_init(context) == 1)
    EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
  EVP_PKEY_CTX_free(context);
  return key;
}

// Asks for a list such as "DNS:example.com,IP:192.0.2.1" as the subjectAltName. OpenSSL's stacks are macros.
static inline int openssl_request_alternative_names(X509_REQ *request, const char *names) {
  X509V3_CTX context = {0};
  X509V3_set_ctx(&context, NULL, NULL, request, NULL, 0);
  X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, NID_subject_alt_name, names);
  STACK_OF(X509_EXTENSION) *extensions = NULL;
  int added = extension && X509v3_add_ext(&extensions, extension, -1) && X509_REQ_add_extensions(request, extensions);
  X509_EXTENSION_free(extension);
  sk_X509_EXTENSION_pop_free(extensions, X509_EXTENSION_free);
  return added;
}

// Completes a request with a DER signature of ECDSA with SHA-256.
static inline int openssl_request_set_signature(X509_REQ *request, const unsigned char *signature, int size) {
  X509_ALGOR *algorithm = X509_ALGOR_new();
  ASN1_BIT_STRING *bits = ASN1_BIT_STRING_new();
  int set = algorithm && bits && X509_ALGOR_set0(algorithm, OBJ_nid2obj(NID_ecdsa_with_SHA256), V_ASN1_UNDEF, NULL) &&
            X509_REQ_set1_signature_algo(request, algorithm) && ASN1_STRING_set(bits, signature, size);
  X509_ALGOR_free(algorithm);
  if (!set) {
    ASN1_BIT_STRING_free(bits);
    return 0;
  }
  // Without this flag, the zero bits at the signature's end would be left out as unused.
  bits->flags |= ASN1_STRING_FLAG_BITS_LEFT;
  X509_REQ_set0_signature(request, bits);
  return 1;
}
