#include "origin.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-login.h>
#include <unistd.h>

static const char login_servers[] = "sshd,sshd-session,dropbear,mosh-server,telnetd,in.telnetd";
static const char usual_local_services[] =
    "login,su,su-l,sudo,sudo-i,polkit-1,gdm-password,gdm-fingerprint,greetd,lightdm,lxdm,sddm,xdm";

static bool is_listed(const char *name, const char *list) {
  while (*list) {
    size_t length = strcspn(list, ",");
    if (length > 0 && length == strlen(name) && strncmp(list, name, length) == 0) return true;
    list += length + (list[length] == ',');
  }
  return false;
}

// sudo inside an ssh session sets no PAM_RHOST, and not every system has logind.
static bool descends_from_login_server(void) {
  for (int process = getpid(); process > 0;) {
    char path[32], status[256] = {0};
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ssize_t length = read(file, status, sizeof status - 1);
    close(file);
    // The line begins "PID (PROGRAM) STATE PARENT", and the program's name may itself hold parentheses.
    char *start = strchr(status, '('), *end = strrchr(status, ')');
    if (length <= 0 || !start || !end || sscanf(end, ") %*c %d", &process) != 1) return false;
    *end = 0;
    if (is_listed(start + 1, login_servers)) return true;
  }
  return false;
}

static bool has_remote_session(uid_t user) {
  char **sessions = NULL;
  int count = sd_uid_get_sessions(user, 0, &sessions);
  bool is_found = count < 0;
  for (int index = 0; index < count; index++) {
    is_found |= sd_session_is_remote(sessions[index]) != 0;
    free(sessions[index]);
  }
  free(sessions);
  return is_found;
}

static bool is_remote_by_logind(uid_t asker) {
  char *session = NULL;
  if (sd_pid_get_session(0, &session) >= 0) {
    bool is_local = sd_session_is_remote(session) == 0;
    free(session);
    return !is_local;
  }
  // login and display managers run as root, before there is a session.
  if (asker == 0 || access("/run/systemd/seats", F_OK) != 0) return false;
  // A desktop's terminals belong to no session, and neither does what an ssh session starts with systemd-run or cron.
  return sd_uid_get_seats(asker, 0, NULL) <= 0 || has_remote_session(asker);
}

// A daemon such as xrdp, cupsd or saslauthd checks passwords for strangers, and need not name their host. Neither a
// session that it was started from nor the user that it names says where they are.
static bool is_unknown_root_service(const char *service, const char *local_services) {
  return getuid() == 0 && !(service && (is_listed(service, usual_local_services) || is_listed(service, local_services)));
}

bool is_remote(const char *service, const char *host, uid_t asker, const char *local_services) {
  bool names_other_host = host && *host && strcmp(host, "localhost") != 0;
  return names_other_host || is_unknown_root_service(service, local_services) || descends_from_login_server() ||
         is_remote_by_logind(asker);
}
