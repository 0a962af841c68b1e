// Preloaded into the reader's process under umockdev, it takes the place of libusb's calls on an open device. Each
// transfer goes to the player in recordings.py, over a socket that is connected before the process confines itself.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

// libusb's struct libusb_transfer.
struct transfer {
  void *handle;
  uint8_t flags, endpoint, type;
  unsigned timeout;
  int status, length, actual_length;
  void (*callback)(struct transfer *);
  void *user_data;
  uint8_t *buffer;
};

// Both ways, this comes before the bytes. To the player, the code is an endpoint or one of the two below. From it, the
// code is a transfer's status.
struct header {
  struct transfer *transfer;
  int32_t code, length;
};
enum { CANCEL = -1, OPEN = -2, SETUP_BYTES = 8 };

static int player, opening;
static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;

static int tell(struct transfer *transfer, int code, int length) {
  pthread_mutex_lock(&sending);
  if (write(player, &(struct header){transfer, code, length}, sizeof(struct header)) < 0) _exit(1);
  if (length > 0 && write(player, transfer->buffer, length) != length) _exit(1);
  pthread_mutex_unlock(&sending);
  return 0;
}

static void *complete_transfers(void *unused) {
  for (struct header header; recv(player, &header, sizeof header, MSG_WAITALL) == sizeof header;) {
    struct transfer *transfer = header.transfer;
    uint8_t *data = transfer->buffer + (transfer->type == 0 ? SETUP_BYTES : 0);
    if (header.length > 0) recv(player, data, header.length, MSG_WAITALL);
    transfer->status = header.code;
    transfer->actual_length = header.length;
    transfer->callback(transfer);
  }
  return NULL;
}

__attribute__((constructor)) static void connect_to_player(void) {
  if (strcmp(program_invocation_short_name, "thumblatch-reader") != 0) return;
  struct sockaddr_un address = {AF_UNIX};
  strncpy(address.sun_path, getenv("USB_PLAYER"), sizeof address.sun_path - 1);
  player = socket(AF_UNIX, SOCK_STREAM, 0);
  // The player's greeting is what libusb_open is to return.
  if (connect(player, (struct sockaddr *)&address, sizeof address) || read(player, &opening, sizeof opening) <= 0) _exit(1);
  pthread_t thread;
  pthread_create(&thread, NULL, complete_transfers, NULL);
}

int libusb_submit_transfer(struct transfer *transfer) {
  return tell(transfer, transfer->type == 0 ? 0 : transfer->endpoint, transfer->length);
}

int libusb_cancel_transfer(struct transfer *transfer) { return tell(transfer, CANCEL, 0); }

int libusb_open(void *device, void **handle) {
  tell(NULL, OPEN, 0);
  if (opening == 0) *handle = device;
  return opening;
}

int libusb_get_string_descriptor_ascii(void *handle, uint8_t index, char *text, int size) {
  return strlen(strcpy(text, "0"));
}

int libusb_get_configuration(void *handle, int *configuration) {
  *configuration = 1;
  return 0;
}

#define SUCCEEDS(name) \
  int name(void) { return 0; }
SUCCEEDS(libusb_close)
SUCCEEDS(libusb_reset_device)
SUCCEEDS(libusb_set_configuration)
SUCCEEDS(libusb_claim_interface)
SUCCEEDS(libusb_release_interface)
SUCCEEDS(libusb_set_interface_alt_setting)
SUCCEEDS(libusb_attach_kernel_driver)
SUCCEEDS(libusb_detach_kernel_driver)

// A chip's record names its finger, and the replies were recorded for this one.
void fp_print_set_finger(void *print, int finger) {
  ((void (*)(void *, int))dlsym(RTLD_NEXT, "fp_print_set_finger"))(print, atoi(getenv("RECORDED_FINGER")));
}

// It would read /dev/urandom, and newer versions of umockdev connect to their own socket when any device is opened.
void *g_rand_new(void) { return ((void *(*)(uint32_t))dlsym(RTLD_NEXT, "g_rand_new_with_seed"))(0); }

// uru4000 draws a seed for each image, and the recorded image is scrambled for its first.
int32_t g_rand_int_range(void *generator, int32_t from, int32_t to) {
  static int32_t first;
  if (first == 0) first = ((int32_t(*)(void *, int32_t, int32_t))dlsym(RTLD_NEXT, "g_rand_int_range"))(generator, from, to);
  return first;
}

#ifndef SYS_unlink
#define SYS_unlink SYS_unlinkat
#endif

// umockdev stands in for udev's netlink socket with a Unix one, so the process's filter gets a first rule that lets it
// make and replace that.
int prctl(int option, unsigned long mode, struct sock_fprog *given, unsigned long third, unsigned long fourth) {
  if (mode != SECCOMP_MODE_FILTER || option != PR_SET_SECCOMP) return syscall(SYS_prctl, option, mode, given, third, fourth);
  struct sock_filter steps[1000] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unlink, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  memcpy(steps + 4, given->filter, given->len * sizeof *steps);
  return syscall(SYS_prctl, option, mode, &(struct sock_fprog){given->len + 4, steps}, 0, 0);
}
