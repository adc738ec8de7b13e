#include "broker/server/readiness.h"

#include "broker/server/directory.h"
#include "proto/base/paths.h"
#include "proto/base/text.h"

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool readiness_announce(Fault *fault) {
    static const char MESSAGE[] = "READY=1\n";
    const char *name = environment_value("NOTIFY_SOCKET");
    if (!name)
        return true;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strlen(name);
    if (size > sizeof address.sun_path)
        return FAIL(fault, FAULT_INVALID_PARAMS, "$NOTIFY_SOCKET is too long for a socket");
    memcpy(address.sun_path, name, size);
    /* That is how a name in the abstract namespace is written. */
    if (*name == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool sent = sendto(fd, MESSAGE, sizeof MESSAGE - 1, 0, (const struct sockaddr *)&address,
                       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size)) >= 0 ||
                fail_on_path(fault, "report readiness to $NOTIFY_SOCKET", name);
    close(fd);
    return sent;
}
