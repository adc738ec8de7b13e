/* A real file system that fills up. */
#include "tests/faults/faults.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

/* The mount is private to the test's process, and goes with it. */
static Daemon *on_a_disk_of(const char *size) {
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        cr_skip_test("only root can mount a small file system");
    Daemon *daemon = daemon_new((DaemonOptions){0});
    cr_assert_eq(mount("small", daemon->dir, "tmpfs", 0, formatted("size=%s,mode=700", size)), 0);
    return daemon;
}

static void stop_and_unmount(Daemon *daemon) {
    assert_status(daemon_command(daemon, "verify"), 0);
    assert_string(daemon_sql(daemon, "PRAGMA integrity_check"), "ok");
    daemon_stop(daemon);
    umount2(daemon->dir, MNT_DETACH);
}

/* As another program would. */
static void take_what_is_left(const Daemon *daemon) {
    int file = open(formatted("%s/other", daemon->dir), O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (char block[4096] = ""; write(file, block, sizeof block) > 0;)
        continue;
    close(file);
}

static long try_calls(Daemon *daemon) {
    static int round;
    const char *call = formatted("'tool':'t','request_id':'%d-%%d','args':'%s'", round++, repeated("x", 900));
    return count_answers(daemon, 50, call, "{'decision':'allow'}");
}

static void call_until_full(Daemon *daemon) {
    for (int in_vain = 0; in_vain < 3; scratch_clear())
        in_vain = try_calls(daemon) ? 0 : in_vain + 1;
}

static void assert_retain_frees_it(Daemon *daemon) {
    daemon->options.flags = STRINGS("--retain", "100ms");
    daemon_start(daemon);
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE tool = 't'") == 0);
    eventually(try_calls(daemon) == 50);
    assert_status(daemon_command(daemon, "status"), 0);
    stop_and_unmount(daemon);
}

Test(full, status_fails_and_then_retain_makes_room) {
    const char *sizes[] = {"3m", "14m"};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        Daemon *daemon = daemon_start(on_a_disk_of(sizes[i / 2]));
        call_until_full(daemon);
        while (daemon_command(daemon, "check", "t", "--request", "last").status == 0)
            try_calls(daemon);
        Outcome status = daemon_command(daemon, "status");
        cr_assert_neq(status.status, 0);
        assert_contains(status.err, "full");
        if (i % 2)
            daemon_kill(daemon);
        else
            daemon_stop(daemon);
        take_what_is_left(daemon);
        assert_retain_frees_it(daemon);
    }
}

Test(full, the_same_if_another_program_filled_it_while_the_broker_was_stopped) {
    Daemon *daemon = daemon_start(on_a_disk_of("20m"));
    for (int i = 0; i < 20; i++)
        cr_assert_eq(try_calls(daemon), 50);
    daemon_stop(daemon);
    take_what_is_left(daemon);
    assert_retain_frees_it(daemon);
}

Test(full, it_is_healthy_again_as_soon_as_there_is_room) {
    Daemon *daemon = daemon_start(on_a_disk_of("20m"));
    take_what_is_left(daemon);
    call_until_full(daemon);
    unlink(formatted("%s/other", daemon->dir));
    assert_status(daemon_command(daemon, "status"), 0);
    cr_assert_eq(try_calls(daemon), 50);
    stop_and_unmount(daemon);
}
