// The connection to lanefold. src/protocol/mod.rs describes the messages.

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Path.h"
#include <dlfcn.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {
using namespace llvm;

[[noreturn]] void fail(const Twine &cause) { reportFatalUsageError("lanefold: " + cause); }

struct Writer {
  // The first word is kept for the length.
  SmallVector<uint32_t, 0> words{0};

  template <typename... Words> LLVM_ATTRIBUTE_ALWAYS_INLINE void put(Words... values) {
    (words.push_back(uint32_t(values)), ...);
  }
  void wide(uint64_t value) { put(value, value >> 32); }
  template <typename Item> void array(ArrayRef<Item> items) {
    put(items.size());
    size_t start = words.size();
    words.resize(start + (items.size() * sizeof(Item) + 3) / 4);
    std::uninitialized_copy_n(reinterpret_cast<const char *>(items.data()),
                              items.size() * sizeof(Item),
                              reinterpret_cast<char *>(words.data() + start));
  }
  void text(StringRef text) { array(ArrayRef(text.data(), text.size())); }
  // Writes the number of items, and then each through `write`.
  template <typename Range, typename Write> void list(Range &&items, Write write) {
    size_t start = words.size();
    uint32_t count = 0;
    put(0);
    for (auto &&item : items)
      write(item), ++count;
    words[start] = count;
  }
};

struct Reader {
  const uint32_t *next;

  uint32_t word() { return *next++; }
  uint64_t wide() {
    uint64_t low = word();
    return low | uint64_t(word()) << 32;
  }
  StringRef text() {
    uint32_t size = word();
    StringRef text(reinterpret_cast<const char *>(next), size);
    next += (size + 3) / 4;
    return text;
  }
  template <typename Read> void list(Read read) {
    for (uint32_t count = word(); count; --count)
      read();
  }
};

class Channel {
  int socket = -1;
  pid_t server = 0;
  int milliseconds = -1;
  SmallVector<uint32_t, 0> reply;

  // `lanefold compile` and `audit` serve the compilers that they start.
  void connectTo(StringRef path) {
    sockaddr_un address{AF_UNIX, {}};
    std::copy_n(path.begin(), std::min(path.size(), sizeof address.sun_path - 1), address.sun_path);
    socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(socket, reinterpret_cast<sockaddr *>(&address), sizeof address))
      fail("cannot connect to " + path + ": " + sys::StrError());
  }

  // In any other build, the program is the link called `lanefold` beside the plugin.
  void startServer() {
    Dl_info self;
    dladdr(reinterpret_cast<void *>(&fail), &self);
    std::string program = (sys::path::parent_path(self.dli_fname) + "/lanefold").str();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
      fail("cannot make a socket: " + sys::StrError());
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    char *arguments[] = {program.data(), const_cast<char *>("serve-plugin"), nullptr};
    if (int error = posix_spawn(&server, program.c_str(), &actions, nullptr, arguments, environ))
      fail("cannot start " + program + ": " + sys::StrError(error) +
           "; run `lanefold plugin-path` again");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket = ends[0];
    const char *seconds = getenv("LANEFOLD_TIMEOUT");
    milliseconds = 1000 * std::clamp(seconds ? atoi(seconds) : 300, 1, 1000000);
  }

  // Moves some bytes. It sleeps in poll: asleep in recv, it would also be woken whenever lanefold
  // takes in a part of the request.
  template <typename Call>
  size_t transfer(Call call, short event, void *words, size_t from, size_t to, StringRef what) {
    pollfd wanted{socket, event, 0};
    bool isLate = sys::RetryAfterSignal(-1, poll, &wanted, 1, milliseconds) == 0;
    char *start = static_cast<char *>(words) + from;
    ssize_t moved = isLate ? 0 : call(socket, start, to - from, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (moved > 0 || (moved < 0 && errno == EAGAIN))
      return from + std::max<ssize_t>(moved, 0);
    if (server)
      kill(server, SIGKILL);
    fail(what + (isLate ? ": no answer within LANEFOLD_TIMEOUT" : ": the optimizer stopped"));
  }

public:
  Channel() {
    const char *path = getenv("LANEFOLD_SOCKET");
    path ? connectTo(path) : startServer();
  }
  ~Channel() {
    shutdown(socket, SHUT_RDWR);
    close(socket);
    if (server)
      waitpid(server, nullptr, 0);
  }

  // Gives the whole answer, or ends the compile with a message that starts with `what`.
  Reader ask(Writer &request, StringRef what) {
    request.words[0] = request.words.size() - 1;
    for (size_t sent = 0, all = request.words.size_in_bytes(); sent < all;)
      sent = transfer(send, POLLOUT, request.words.data(), sent, all, what);
    request.words.resize(1);
    for (size_t got = 0; got < 4 || got < 4 * (1 + size_t(reply[0]));) {
      size_t needed = got < 4 ? 1 << 16 : 1 + reply[0];
      reply.resize_for_overwrite(std::max(reply.size(), needed));
      got = transfer(recv, POLLIN, reply.data(), got, reply.size_in_bytes(), what);
    }
    Reader in{reply.data() + 1};
    if (StringRef refusal = in.text(); !refusal.empty())
      fail(what + ": " + refusal);
    return in;
  }
};
} // namespace
