#pragma once
#include <sqlite3.h>

// Swift cannot call a variadic function.
static inline int sqlite_keep_log_on_close(sqlite3 *database) {
  return sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)0);
}
