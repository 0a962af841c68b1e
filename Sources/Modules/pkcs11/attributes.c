#include "attributes.h"

#include <string.h>

// Its `bytes` are NULL where an object lacks the attribute.
struct value {
  const void *bytes;
  size_t size;
};

// Room for a value that is not stored in the form in which it is asked for.
union scratch {
  CK_ULONG number;
  unsigned char point[2 + point_size];
};

static const struct value absent = {NULL, 0};

static struct value flag(bool is_set) {
  static const CK_BBOOL values[] = {CK_FALSE, CK_TRUE};
  return (struct value){&values[is_set], sizeof *values};
}

static struct value number(CK_ULONG value, union scratch *scratch) {
  scratch->number = value;
  return (struct value){&scratch->number, sizeof scratch->number};
}

// Takes the first DER element off `rest`, and returns it with its head or, if `opens`, what it contains.
static struct value take(struct value *rest, bool opens) {
  const unsigned char *bytes = rest->bytes;
  if (rest->size < 2) return absent;
  size_t head = bytes[1] < 0x80 ? 2 : 2u + (bytes[1] & 0x7f), length = bytes[1] < 0x80 ? bytes[1] : 0;
  if (head > 4 || head > rest->size) return absent;
  for (size_t index = 2; index < head; index++) length = length << 8 | bytes[index];
  if (length > rest->size - head) return absent;
  *rest = (struct value){bytes + head + length, rest->size - head - length};
  return opens ? (struct value){bytes + head, length} : (struct value){bytes, head + length};
}

// The places in a TBSCertificate, after its optional version.
enum field { serial_number = 0, issuer = 2, subject = 4 };

static struct value certificate_field(const struct key *key, enum field field) {
  struct value file = {key->certificate, key->certificate_size};
  struct value certificate = take(&file, true), fields = take(&certificate, true);
  if (fields.size > 0 && *(const unsigned char *)fields.bytes == 0xa0) take(&fields, false);
  for (int skipped = 0; skipped < (int)field; skipped++) take(&fields, false);
  struct value found = take(&fields, false);
  return found.bytes ? found : (struct value){"", 0};
}

static const unsigned char *point_of(const struct key *key) { return key->public_key + public_key_size - point_size; }

static struct value of_certificate(const struct key *key, CK_ATTRIBUTE_TYPE type, union scratch *scratch) {
  enum { token_user = 1 };
  switch (type) {
    case CKA_CERTIFICATE_TYPE: return number(CKC_X_509, scratch);
    case CKA_CERTIFICATE_CATEGORY: return number(token_user, scratch);
    case CKA_VALUE: return (struct value){key->certificate, key->certificate_size};
    case CKA_ISSUER: return certificate_field(key, issuer);
    case CKA_SERIAL_NUMBER: return certificate_field(key, serial_number);
    case CKA_TRUSTED: return flag(false);
    default: return absent;
  }
}

static struct value of_key(const struct key *key, bool is_private, CK_ATTRIBUTE_TYPE type, union scratch *scratch) {
  static const unsigned char prime256v1[] = {0x06, 0x08, 0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07};
  switch (type) {
    case CKA_KEY_TYPE: return number(CKK_EC, scratch);
    case CKA_ALLOWED_MECHANISMS: return number(CKM_ECDSA, scratch);
    case CKA_EC_PARAMS: return (struct value){prime256v1, sizeof prime256v1};
    case CKA_EC_POINT:
      // A DER OCTET STRING.
      scratch->point[0] = 0x04, scratch->point[1] = point_size;
      memcpy(scratch->point + 2, point_of(key), point_size);
      return (struct value){scratch->point, sizeof scratch->point};
    case CKA_LOCAL: return flag(!key->is_exportable);
    case CKA_DERIVE: return flag(false);
    case CKA_SIGN:
    case CKA_SENSITIVE: return is_private ? flag(true) : absent;
    case CKA_ALWAYS_SENSITIVE:
    case CKA_NEVER_EXTRACTABLE: return is_private ? flag(!key->is_exportable) : absent;
    // It makes programs ask for a PIN, and give it to C_Login, before each signature.
    case CKA_ALWAYS_AUTHENTICATE: return is_private ? flag(key->needs_pin) : absent;
    case CKA_EXTRACTABLE:
    case CKA_DECRYPT:
    case CKA_UNWRAP:
    case CKA_SIGN_RECOVER: return is_private ? flag(false) : absent;
    case CKA_VERIFY: return is_private ? absent : flag(true);
    case CKA_ENCRYPT:
    case CKA_WRAP:
    case CKA_VERIFY_RECOVER: return is_private ? absent : flag(false);
    default: return absent;
  }
}

static struct value value_of(const struct key *key, CK_OBJECT_CLASS class, CK_ATTRIBUTE_TYPE type, union scratch *scratch) {
  switch (type) {
    case CKA_CLASS: return number(class, scratch);
    case CKA_LABEL: return (struct value){key->name, strlen(key->name)};
    // Programs pair a key's objects by it. It is the start of the point's x.
    case CKA_ID: return (struct value){point_of(key) + 1, 20};
    case CKA_SUBJECT: return certificate_field(key, subject);
    case CKA_PUBLIC_KEY_INFO: return (struct value){key->public_key, public_key_size};
    case CKA_TOKEN: return flag(true);
    // No object needs a login to be seen. The agent asks for its proof at each signature.
    case CKA_PRIVATE:
    case CKA_MODIFIABLE:
    case CKA_COPYABLE:
    case CKA_DESTROYABLE: return flag(false);
    default:
      return class == CKO_CERTIFICATE ? of_certificate(key, type, scratch)
                                      : of_key(key, class == CKO_PRIVATE_KEY, type, scratch);
  }
}

CK_RV get_attributes(const struct key *key, CK_OBJECT_CLASS class, CK_ATTRIBUTE *template, CK_ULONG count) {
  CK_RV status = CKR_OK;
  for (CK_ULONG index = 0; index < count; index++) {
    CK_ATTRIBUTE *wanted = &template[index];
    union scratch scratch;
    struct value value = value_of(key, class, wanted->type, &scratch);
    if (value.bytes && (!wanted->pValue || wanted->ulValueLen >= value.size)) {
      if (wanted->pValue) memcpy(wanted->pValue, value.bytes, value.size);
      wanted->ulValueLen = value.size;
    } else {
      bool is_secret = class == CKO_PRIVATE_KEY && wanted->type == CKA_VALUE;
      status = value.bytes ? CKR_BUFFER_TOO_SMALL : is_secret ? CKR_ATTRIBUTE_SENSITIVE : CKR_ATTRIBUTE_TYPE_INVALID;
      wanted->ulValueLen = CK_UNAVAILABLE_INFORMATION;
    }
  }
  return status;
}

bool has_attributes(const struct key *key, CK_OBJECT_CLASS class, const CK_ATTRIBUTE *template, CK_ULONG count) {
  for (CK_ULONG index = 0; index < count; index++) {
    const CK_ATTRIBUTE *wanted = &template[index];
    union scratch scratch;
    struct value value = value_of(key, class, wanted->type, &scratch);
    if (!value.bytes || value.size != wanted->ulValueLen) return false;
    if (value.size > 0 && (!wanted->pValue || memcmp(value.bytes, wanted->pValue, value.size) != 0)) return false;
  }
  return true;
}
