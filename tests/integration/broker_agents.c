/* Agents that are added while the broker runs. */
#include "tests/support/checks.h"

SUITE(broker_agents);

#define NO_PERMISSION "POLICY_NO_MATCHING_PERMISSION"
#define ADD "{'id':'%s','owner':'ann','permissions':[{'resource':'tool:read_*'}]%s}"

Test(broker_agents, an_added_agent_may_do_only_what_it_was_given_until_it_is_revoked) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'rm','agent_id':'bot'");
    assert_status(daemon_command(daemon, "agents", "add", "bot", "--owner", "ann", "--tools", "read_*",
                                 "--resources", "doc:*", "--actions", "read,list", "--by", "ops", "--note",
                                 "for the review"),
                  0);
    assert_denied(daemon, NO_PERMISSION, "'tool':'rm','agent_id':'bot'");
    daemon_restart(daemon);
    assert_like(
        event_row(daemon, assert_allowed(daemon, "'tool':'read_file','agent_id':'bot','attempt':'a'")),
        "{'user_id':'ann'}");
    assert_allowed(daemon, "'tool':'open','agent_id':'bot','action':'list','resource':'doc:1'");
    assert_denied(daemon, NO_PERMISSION, "'tool':'read_file','agent_id':'Bot'");
    assert_allowed(daemon, "'tool':'rm','agent_id':'another'");
    assert_contains(daemon_command(daemon, "agents").out, "execute tool:read_*; read,list doc:*");

    assert_status(daemon_command(daemon, "agents", "revoke", "bot", "--by", "sec"), 0);
    const char *calls[] = {"'tool':'read_file','agent_id':'bot'", "'tool':'rm','agent_id':'BOT'",
                           "'model':'m','agent_id':'bot'",
                           "'tool':'read_file','agent_id':'bot','attempt':'a','resend':true"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_denied(daemon, "POLICY_AGENT_INACTIVE", "%s", calls[i]);
    assert_error(daemon->admin, "ALREADY_DECIDED", "add_agent", ADD, "BOT", "");
    assert_string(daemon_sql(daemon, "SELECT type, agent_id, user_id, actor, reason FROM audit WHERE type "
                                     "LIKE 'agent.%%' ORDER BY id"),
                  "agent.added|bot|ann|ops|for the review\nagent.revoked|bot|ann|sec|");
    assert_string(daemon_sql(daemon, "SELECT id, status, owner, revoked_by FROM agents"),
                  "bot|revoked|ann|sec");
    assert_status(
        daemon_command(daemon, "policy", "replay", file_write(daemon->policy_file, "{}"), "--exit-code"), 0);
    daemon_stop(daemon);
}

Test(broker_agents, they_work_beside_those_of_the_file) {
    Daemon *daemon =
        DAEMON(.policy =
                   "deny: [read_keys]\nagents:\n  'team-*': {permissions: [{resource: 'tool:search'}]}\n"
                   "  'locked-*': {os_users: [54321]}\n");
    const char *ids[] = {"team-1", "solo", "locked-1"};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ask(daemon->admin, "add_agent", ADD, ids[i], "");
    assert_allowed(daemon, "'tool':'search','agent_id':'team-1'");
    assert_allowed(daemon, "'tool':'read_file','agent_id':'team-1'");
    assert_allowed(daemon, "'tool':'read_file','agent_id':'solo'");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'read_keys','agent_id':'solo'");
    assert_denied(daemon, NO_PERMISSION, "'tool':'read_file','agent_id':'team-2'");
    assert_denied(daemon, NO_PERMISSION, "'tool':'read_file','agent_id':'locked-1'");
    ask(daemon->admin, "revoke_agent", "{'id':'team-1'}");
    assert_denied(daemon, "POLICY_AGENT_INACTIVE", "'tool':'search','agent_id':'team-1'");
    daemon_stop(daemon);
}

Test(broker_agents, one_expires_and_the_list_is_filtered_and_paged) {
    Daemon *daemon = DAEMON(.simulated = true);
    ask(daemon->admin, "add_agent", ADD, "a", ",'ttl_ms':3600000");
    ask(daemon->admin, "add_agent", ADD, "b", "");
    assert_contains(string_at(ask(daemon->admin, "add_agent", "{'owner':'bob','permissions':[]}"), "id"),
                    "ag_");
    assert_allowed(daemon, "'tool':'read_file','agent_id':'a'");
    daemon_pass_time(daemon, "1h");
    assert_denied(daemon, "POLICY_AGENT_INACTIVE", "'tool':'read_file','agent_id':'a'");
    assert_like(ask(daemon->admin, "agents", "{'limit':1}"),
                "{'agents':[{'id':'a','status':'expired'}],'next':'a'}");
    assert_like(ask(daemon->admin, "agents", "{'after':'a'}"),
                "{'agents':[{'owner':'bob'},{'id':'b'}],'next':null}");
    assert_like(ask(daemon->admin, "agents", "{'owner':'ann','status':'active'}"), "{'agents':[{'id':'b'}]}");
    daemon_stop(daemon);
}

Test(broker_agents, bad_input_is_refused_and_stores_nothing) {
    Daemon *daemon = DAEMON();
    const char *permissions[] = {"null",
                                 "'tool:x'",
                                 "['tool:x']",
                                 "[{}]",
                                 "[{'resource':''}]",
                                 "[{'resource':'x','actions':[]}]",
                                 "[{'resource':'x','action':'read'}]"};
    for (size_t i = 0; i < COUNT_OF(permissions); i++)
        assert_error(daemon->admin, "INVALID_PARAMS", "add_agent", "{'owner':'o','permissions':%s}",
                     permissions[i]);
    assert_error(daemon->admin, "INVALID_PARAMS", "add_agent", ADD, "team-*", "");
    assert_error(daemon->agent, "FORBIDDEN", "add_agent", ADD, "me", "");
    assert_error(daemon->admin, "NOT_FOUND", "revoke_agent", "{'id':'nobody'}");
    assert_status(daemon_command(daemon, "agents", "add", "a", "--owner", "o"), 2);
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM agents"), "0");
    daemon_stop(daemon);
}
