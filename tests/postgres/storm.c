/* Three brokers race for one limit and the same approvals, while things go wrong at random moments. */
#include "tests/postgres/fleet.h"
#include "tests/support/dice.h"

#include <signal.h>
#include <unistd.h>

SUITE(storm);

enum {
    CALLS = 2400,
    LIMIT = 1500, /* as in POLICY */
    SHARE = 60,   /* the calls that a broker is sent in a round */
    APPROVALS = 8,
    CALLS_PER_PAYMENT = 10,
};

#define POLICY "require_approval: [pay]\nlimits: [{name: all, when: {tools: [search]}, max_calls: 1500}]"

typedef struct Storm {
    Fleet fleet;
    const char *cluster;
    Dice dice;
    const char *approvals[APPROVALS];
    bool sent[CALLS];
    const Value *answers[CALLS];
} Storm;

/* Returns the broker that can no longer answer, if there is one. */
typedef Daemon *Mishap(Storm *storm, Daemon *victim);

static bool is_payment(int call) {
    return call % CALLS_PER_PAYMENT == 0;
}

/* Thirty payments in a row, spread over the brokers, all try to spend the same approval. */
static Value *params_of(const Storm *storm, int call) {
    int approval = call * APPROVALS / CALLS;
    const char *what = is_payment(call) ? formatted("'tool':'pay','args':%d,'approval_id':'%s'", approval,
                                                    storm->approvals[approval])
                                        : "'tool':'search'";
    return call_params("%s,'request_id':'r%d','attempt':'t%d','resend':%s", what, call % 17, call,
                       storm->sent[call] ? "true" : "false");
}

/* A broker's replies to checks come in the order sent. */
typedef struct Share {
    int calls[SHARE];
    size_t count;
} Share;

static Share send_share(Storm *storm, Daemon *host, int *next) {
    Share share = {0};
    for (; *next < CALLS && share.count < SHARE; ++*next) {
        if (storm->answers[*next])
            continue;
        wire_request(host->agent, "check", "%s", json_text(params_of(storm, *next)));
        storm->sent[*next] = true;
        share.calls[share.count++] = *next;
    }
    return share;
}

/* False once every call has its answer. */
static bool play_round(Storm *storm, Mishap *mishap) {
    Share shares[FLEET_SIZE];
    int next = 0;
    for (size_t i = 0; i < FLEET_SIZE; i++)
        shares[i] = send_share(storm, storm->fleet.hosts[i], &next);
    usleep((useconds_t)dice_below(&storm->dice, 3000));
    const Daemon *lost = mishap ? mishap(storm, dice_pick(&storm->dice, storm->fleet.hosts)) : NULL;
    for (size_t i = 0; i < FLEET_SIZE; i++)
        for (size_t j = 0; j < shares[i].count && storm->fleet.hosts[i] != lost; j++)
            storm->answers[shares[i].calls[j]] = next_answer(storm->fleet.hosts[i]);
    return shares[0].count > 0;
}

static void assert_exact(const Storm *storm) {
    long allowed[2] = {0}, id_sum = 0;
    for (int call = 0; call < CALLS; call++) {
        allowed[is_payment(call)] += text_is(value_text(member(storm->answers[call], "decision")), "allow");
        id_sum += integer_at(storm->answers[call], "event_id");
    }
    cr_assert_eq(allowed[false], LIMIT, "%ld", allowed[false]);
    cr_assert_eq(allowed[true], APPROVALS, "%ld", allowed[true]);
    const Daemon *any = storm->fleet.a;
    assert_string(
        daemon_sql(any, "SELECT count(*), count(DISTINCT attempt), sum(id) FROM audit WHERE attempt NOTNULL"),
        formatted("%d|%d|%ld", CALLS, CALLS, id_sum));
    cr_assert_eq(daemon_sql_integer(any, "SELECT used FROM limit_usage"), LIMIT);
    cr_assert_eq(daemon_sql_integer(any, "SELECT sum(calls) FROM call_counts"), LIMIT + APPROVALS);
    cr_assert_eq(daemon_sql_integer(any, "SELECT count(*) FROM approvals WHERE status = 'used'"), APPROVALS);
}

static void weather(const char *cluster, Mishap *mishap, int every_so_many_rounds) {
    static Storm storm;
    storm = (Storm){fleet_start(cluster, POLICY), cluster, dice_seeded(9)};
    for (int i = 0; i < APPROVALS; i++)
        storm.approvals[i] = approve(storm.fleet.b, assert_held(storm.fleet.a, "'tool':'pay','args':%d", i));
    for (int round = 1; play_round(&storm, round % every_so_many_rounds ? NULL : mishap); round++)
        require(round < 1000, "the brokers never recovered");
    assert_exact(&storm);
    fleet_stop(&storm.fleet);
}

static Daemon *kill_broker(Storm *storm, Daemon *victim) {
    (void)storm;
    daemon_restart(victim);
    return victim;
}

/* It stays frozen until another broker has had a turn. */
static Daemon *freeze_broker(Storm *storm, Daemon *victim) {
    const Daemon *other = victim == storm->fleet.a ? storm->fleet.b : storm->fleet.a;
    kill(victim->program.pid, SIGSTOP);
    eventually(daemon_command(other, "status").status == 0);
    kill(victim->program.pid, SIGCONT);
    return NULL;
}

static Daemon *restart_database(Storm *storm, Daemon *victim) {
    (void)victim;
    static int restarts;
    cluster_control(storm->cluster, restarts++ % 2 ? "restart --mode=fast" : "restart --mode=immediate");
    return NULL;
}

/* Quicker than pg_ctl, so that it lands inside a batch. */
static Daemon *end_sessions(Storm *storm, Daemon *victim) {
    (void)victim;
    database_run(storm->fleet.url, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                                   " WHERE application_name = 'callwarden' AND datname = current_database()");
    return NULL;
}

Test(storm, in_fair_weather) {
    weather(NULL, NULL, 1);
}

Test(storm, while_brokers_are_killed) {
    weather(NULL, kill_broker, 1);
}

Test(storm, while_brokers_freeze) {
    weather(NULL, freeze_broker, 2);
}

Test(storm, while_connections_are_cut) {
    weather(NULL, end_sessions, 2);
}

Test(storm, while_the_database_restarts) {
    const char *cluster = cluster_new();
    weather(cluster, restart_database, 4);
    cluster_control(cluster, "stop");
}
