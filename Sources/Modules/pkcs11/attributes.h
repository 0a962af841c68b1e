// How a key looks as PKCS#11 objects: a private key, a public key and, if one is stored, a certificate.
#pragma once
#include "keys.h"

// Fills in the template as C_GetAttributeValue does.
CK_RV get_attributes(const struct key *key, CK_OBJECT_CLASS class, CK_ATTRIBUTE *template, CK_ULONG count);

bool has_attributes(const struct key *key, CK_OBJECT_CLASS class, const CK_ATTRIBUTE *template, CK_ULONG count);
