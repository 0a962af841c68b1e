#include "admin_page.h"

#include <string.h>

#pragma clang diagnostic ignored "-Wc23-extensions"

static const struct {
  const char *name;
  const unsigned char *text;
} files[] = {
  {"index.html", (const unsigned char[]){
#embed "../../web/admin/index.html" suffix(, 0)
  }},
  {"admin.css", (const unsigned char[]){
#embed "../../web/admin/admin.css" suffix(, 0)
  }},
  {"icon.svg", (const unsigned char[]){
#embed "../../web/admin/icon.svg" suffix(, 0)
  }},
  {"app.js", (const unsigned char[]){
#embed "../../web/admin/app.js" suffix(, 0)
  }},
  {"api.js", (const unsigned char[]){
#embed "../../web/admin/api.js" suffix(, 0)
  }},
  {"dom.js", (const unsigned char[]){
#embed "../../web/admin/dom.js" suffix(, 0)
  }},
  {"list.js", (const unsigned char[]){
#embed "../../web/admin/list.js" suffix(, 0)
  }},
  {"devices.js", (const unsigned char[]){
#embed "../../web/admin/devices.js" suffix(, 0)
  }},
  {"approvals.js", (const unsigned char[]){
#embed "../../web/admin/approvals.js" suffix(, 0)
  }},
  {"people.js", (const unsigned char[]){
#embed "../../web/admin/people.js" suffix(, 0)
  }},
  {"passkeys.js", (const unsigned char[]){
#embed "../../web/admin/passkeys.js" suffix(, 0)
  }},
  {"authenticator.js", (const unsigned char[]){
#embed "../../web/admin/authenticator.js" suffix(, 0)
  }},
  {"sites.js", (const unsigned char[]){
#embed "../../web/admin/sites.js" suffix(, 0)
  }},
  {"takings.js", (const unsigned char[]){
#embed "../../web/admin/takings.js" suffix(, 0)
  }},
  {"activity.js", (const unsigned char[]){
#embed "../../web/admin/activity.js" suffix(, 0)
  }},
};

const char *admin_page_file(const char *name) {
  for (size_t index = 0; index < sizeof files / sizeof *files; index++) {
    if (strcmp(files[index].name, name) == 0) return (const char *)files[index].text;
  }
  return NULL;
}
