#include "broker/ledger/grants.h"
#include "broker/methods/forecast.h"
#include "broker/methods/methods.h"
#include "broker/methods/rows.h"
#include "broker/policy/match/pattern.h"

enum {
    MAX_GRANT_PATTERNS = 1000,
    /* Each pattern is tried on every tier of the policy, so the search for warnings is bounded. */
    MOST_PATTERNS_REVIEWED = 16,
    MOST_TIERS_HINTED = 20,
};

static TextList read_patterns(Params *params, const char *key) {
    static const Text ANY = {"*", 1};
    TextList patterns = params_ids(params, key);
    if (!patterns.items)
        return (TextList){&ANY, 1};
    if (!patterns.count || patterns.count > MAX_GRANT_PATTERNS)
        params_refuse(params, key, "must hold 1 to 1,000 patterns; [\"*\"] stands for any");
    return patterns;
}

static Grant read_terms(Params *params) {
    Grant terms = {.request_id = params_id(params, "request_id")};
    terms.session_id = params_id(params, "session_id");
    if (!terms.request_id.data == !terms.session_id.data)
        params_refuse(params, "request_id", "or `session_id` is required, and not both");
    params_require(params, "tiers", NULL);
    terms.tiers = read_patterns(params, "tiers");
    terms.tools = read_patterns(params, "tools");
    terms.agents = read_patterns(params, "agents");
    terms.given.uses = params_number(params, "uses", 1, INT64_MAX, NO_NUMBER);
    terms.given.amount = params_amount(params, "max_amount", NO_AMOUNT);
    terms.currency = params_id(params, "currency");
    if ((terms.given.amount == NO_AMOUNT) != !terms.currency.data)
        params_refuse(params, "max_amount", "and `currency` must be given together");
    if (terms.given.amount == 0)
        params_refuse(params, "max_amount", "must be above 0");
    terms.attempt = params_id(params, "attempt");
    return terms;
}

static bool lists_equal(TextList a, TextList b) {
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (!text_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

/* The default lifetime is not compared, since a reload may have changed it. */
static bool has_terms(const Grant *grant, const Grant *terms, Millis ttl) {
    return text_equal(grant->request_id, terms->request_id) &&
           text_equal(grant->session_id, terms->session_id) && lists_equal(grant->tiers, terms->tiers) &&
           lists_equal(grant->tools, terms->tools) && lists_equal(grant->agents, terms->agents) &&
           grant->given.uses == terms->given.uses && grant->given.amount == terms->given.amount &&
           text_equal(grant->currency, terms->currency) &&
           (!grant->person.data || text_equal(grant->person, terms->person)) &&
           (ttl == NO_NUMBER || ttl == grant->expires_at - grant->granted_at);
}

static Text unknown_tier_warning(Text pattern, Tiers tiers, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer names = {0};
    for (size_t i = 0; i < tiers.count && i < MOST_TIERS_HINTED; i++)
        buffer_format(&names, ", %.*s", TEXT_ARGS(tiers.items[i].name));
    return text_format(arena, "No tier matches %.*s. The policy has: " REQUIRE_APPROVAL_TIER "%s%s.",
                       TEXT_ARGS(pattern), buffer_string(&names),
                       tiers.count > MOST_TIERS_HINTED ? ", and more" : "");
}

/* Why a pattern may not do what its author thinks; absent if it does. */
static Text review_pattern(Text pattern, const Grant *draft, Tiers tiers, Arena *arena) {
    bool matches = pattern_permits(pattern, TEXT(REQUIRE_APPROVAL_TIER));
    for (const Tier *tier = tiers.items; tier < tiers.items + tiers.count; tier++) {
        if (!pattern_permits(pattern, tier->name))
            continue;
        matches = true;
        if (!tier_can_be_granted_by(tier, draft->person))
            return text_format(arena, "It does not cover the tier %.*s, which needs %s.",
                               TEXT_ARGS(tier->name),
                               tier->step_up      ? "each call's own user"
                               : tier->quorum > 1 ? "a quorum for each call"
                                                  : "one of its approvers");
    }
    return matches ? NO_TEXT : unknown_tier_warning(pattern, tiers, arena);
}

static void pack_warnings(Buffer *out, const Grant *draft, Ledger *ledger) {
    Group warnings = group_begin_array(out);
    for (size_t i = 0; i < draft->tiers.count && i < MOST_PATTERNS_REVIEWED; i++) {
        Text warning =
            review_pattern(draft->tiers.items[i], draft, ledger->active->policy->tiers, &ledger->arena);
        if (warning.data)
            pack_text(group_item(&warnings), warning);
    }
    group_end(&warnings);
}

static TextList released_ids(const Release *release, Arena *arena) {
    Text *ids = arena_new(arena, release->count * sizeof *ids);
    for (size_t i = 0; i < release->count; i++)
        ids[i] = release->released[i].id;
    return (TextList){ids, release->count};
}

static bool answer_repeat(Rpc *rpc, const Grant *earlier, const Grant *draft, Millis ttl) {
    if (!has_terms(earlier, draft, ttl))
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS, "`attempt` was first sent with other terms, for %.*s",
                    TEXT_ARGS(earlier->id));
    group_text(&rpc->result, "id", earlier->id);
    group_bool(&rpc->result, "repeated", true);
    return true;
}

bool method_grant(Rpc *rpc) {
    Ledger *ledger = rpc->ledger;
    Grant terms = read_terms(&rpc->params);
    Millis ttl = params_number(&rpc->params, "ttl_ms", 1, MAX_DURATION, NO_NUMBER);
    TextList expected = params_ids(&rpc->params, "releases");
    bool dry_run = params_flag(&rpc->params, "dry_run", false);
    Author author = author_read(rpc);
    if (!params_close(&rpc->params))
        return false;

    Grant draft = ledger_draft_grant(ledger, terms, ttl, &author);
    const Grant *earlier =
        terms.attempt.data && !dry_run ? ledger_find_grant_attempt(ledger, terms.attempt) : NULL;
    if (earlier)
        return answer_repeat(rpc, earlier, &draft, ttl);
    if (!ledger_has_room_for_grant(ledger, &draft))
        return FAIL(&rpc->fault, FAULT_TOO_LARGE, "this %s already has %d active grants; revoke some",
                    terms.request_id.data ? "request" : "session", MAX_ACTIVE_GRANTS);
    Release release = ledger_preview_release(ledger, draft);
    TextList releases = released_ids(&release, &ledger->arena);
    if (expected.items && !lists_equal(expected, releases))
        return FAIL(&rpc->fault, FAULT_ALREADY_DECIDED,
                    "the waiting calls have changed, so the grant would not release those in `releases`");

    pack_texts(group_key(&rpc->result, "releases"), releases);
    group_integer(&rpc->result, "left_waiting", (int64_t)release.left_waiting);
    bool is_whole = !dry_run || forecast_pack(group_key(&rpc->result, "forecast"), ledger, &draft, &release);
    group_bool(&rpc->result, "partial", release.is_partial || !is_whole);
    pack_warnings(group_key(&rpc->result, "warnings"), &draft, ledger);
    if (!dry_run)
        group_text(&rpc->result, "id", ledger_grant(ledger, draft, &author));
    return true;
}

static void add_if_selected(Page *page, const Grant *grant, Status status) {
    if (status && status != grant->status)
        return;
    Group row = group_begin_map(group_item(&page->rows));
    row_pack(&GRANT_SHAPE, grant, &row);
    group_end(&row);
}

/* Returns the id to go on after, or an absent one at the end. */
static Text fill_page(Ledger *ledger, Status status, int64_t after, Page *page) {
    CLEANUP(rows_deinit) Rows rows = ledger_grants(ledger, status, after, MAX_PAGE_SCAN + 1);
    Text last = NO_TEXT;
    for (Grant grant; ledger_next_grant(ledger, &rows, &grant); last = grant.id) {
        if (!page_has_room(page))
            return last;
        add_if_selected(page, &grant, status);
    }
    return NO_TEXT;
}

bool method_grants(Rpc *rpc) {
    Status status = params_status(&rpc->params, "status");
    Text id = params_id(&rpc->params, "id"), named_id = text_or(id, params_id(&rpc->params, "after"));
    Page page = page_begin(rpc, "grants", page_limit(&rpc->params));
    if (!params_close(&rpc->params))
        return false;
    const Grant *named = named_id.data ? ledger_find_grant(rpc->ledger, named_id) : NULL;
    if (named_id.data && !named)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "there is no grant %.*s", TEXT_ARGS(named_id));

    Text next = NO_TEXT;
    if (named && id.data)
        add_if_selected(&page, named, status);
    else
        next = fill_page(rpc->ledger, status, named ? named->key : 0, &page);
    group_end(&page.rows);
    group_text(&rpc->result, "next", next);
    return true;
}
