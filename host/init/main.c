/* The first process of a simulated Linux. It loads the NIC's driver, and then runs the echo server
 * as this line from the simulator says:
 *
 *   IRQ_CORES RX_FRAMES RX_US TX_FRAMES TX_US NETMASK SERVER_ARGUMENT...
 *
 * If it exits, the kernel panics and the point fails with what it printed. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "handover.h"
#include "network.h"

#define SERVER "/coresweep-echo"
#define SETTLE_S 3 /* for the work that the kernel puts off until after its boot */

static _Alignas(HANDOVER_BYTES) char line[HANDOVER_BYTES];

/* Their names start with numbers, which put each after those that it needs. */
static void load_modules(void) {
    glob_t found = {0};
    glob("/modules/*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int file = open(found.gl_pathv[i], O_RDONLY);
        if (file < 0 || syscall(SYS_finit_module, file, "", 0)) {
            err(1, "linux.modules must be those of linux.kernel, which refuses %s",
                strchr(found.gl_pathv[i], '-') + 1);
        }
        close(file);
    }
    globfree(&found);
}

static char *next_word(char **rest) {
    char *word = strsep(rest, " ");
    if (!word) {
        errx(1, "the simulator's line is too short");
    }
    return word;
}

static struct coalescing read_coalescing(char **rest) {
    unsigned frames = parse_whole("FRAMES", next_word(rest), 0, UINT32_MAX);
    return (struct coalescing){frames, parse_whole("US", next_word(rest), 0, UINT32_MAX)};
}

/* Returns once it is listening, which is when it first prints. */
static void start_server(char **arguments) {
    int ends[2];
    pid_t child = pipe(ends) ? -1 : fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execv(SERVER, arguments);
    }
    if (child <= 0) {
        err(1, "can't run %s", SERVER);
    }
    close(ends[1]);
    if (read(ends[0], &(char){0}, 1) != 1) {
        errx(1, "the echo server did not start");
    }
}

int main(void) {
    program_invocation_short_name = HANDOVER_TASK; /* which starts each message */
    prctl(PR_SET_NAME, HANDOVER_TASK);
    if (mount("proc", "/proc", "proc", 0, NULL)) {
        err(1, "can't mount /proc");
    }
    load_modules();
    network_start();
    sleep(SETTLE_S);
    line[0] = '?';
    syscall(HANDOVER_CALL, line);

    char *rest = line;
    network_interrupt_on(next_word(&rest));
    struct coalescing rx = read_coalescing(&rest);
    network_coalesce(rx, read_coalescing(&rest));
    const char *netmask = next_word(&rest);
    static char *arguments[HANDOVER_BYTES / 2] = {SERVER};
    for (size_t count = 1; rest; count++) {
        arguments[count] = next_word(&rest);
    }
    /* The load starts when ARP is answered, so the addresses come only once the server listens. */
    network_allow_any_address();
    start_server(arguments);
    for (unsigned i = 1; arguments[i]; i++) {
        if (isdigit(arguments[i][0])) {
            network_add_address(i, strsep(&arguments[i], ":"), netmask);
        }
    }
    wait(NULL);
    errx(1, "the echo server has stopped");
}
