#pragma once

/// The text of a file in web/admin, or NULL if there is none of that name.
const char *admin_page_file(const char *name);
