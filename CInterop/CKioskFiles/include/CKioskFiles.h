#pragma once

// The text of a file under web/, such as "bridge/client.js". NULL if it is not one of those that are built in.
const char *kiosk_file(const char *path);
