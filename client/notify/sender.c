#include "client/notify/sender.h"

#include "proto/cli/terminal.h"
#include "proto/wire/pack.h"

#include <fnmatch.h>
#include <poll.h>
#include <sodium.h>

enum {
    PAGE_ROWS = 100,
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 60000,
    LOOK_EVERY_MS = 250,
    /*
     * After this many failures a message is also tried in brief, in case its content is the cause and holds
     * up later ones.
     */
    REFUSALS_BEFORE_BRIEF = 3,
};

static bool is_stopping(const Sender *sender) {
    return sender->settings->give_up_at != 0;
}

static void rest(const Sender *sender, Millis span) {
    poll(&(struct pollfd){sender->settings->stop_bell, POLLIN}, 1, (int)span);
}

static bool is_of_wanted_tier(TextList patterns, const Value *tiers) {
    for (size_t i = 0; i < value_count(tiers); i++) {
        CLEANUP(memory_release) char *tier = text_duplicate(value_text(value_at(tiers, i)));
        for (size_t k = 0; tier && k < patterns.count; k++)
            if (fnmatch(patterns.items[k].data, tier, FNM_CASEFOLD) == 0)
                return true;
    }
    return !patterns.count;
}

static Millis opening_time(const Value *approval) {
    Millis time = 0;
    timestamp_from_text(value_text(value_get(approval, "opened_at")), &time);
    return time;
}

static bool is_wanted(const Sender *sender, const Value *approval) {
    bool is_waiting = text_is(value_text(value_get(approval, "status")), "pending");
    return (is_waiting || opening_time(approval) >= sender->place.since) &&
           is_of_wanted_tier(sender->settings->tiers, value_get(approval, "tiers"));
}

static void back_off(Sender *sender, Text id, const Receipt *receipt) {
    Millis delay = FIRST_RETRY_MS;
    for (int i = 0; i < sender->failures && delay < LONGEST_RETRY_MS; i++)
        delay *= 2;
    delay = delay < LONGEST_RETRY_MS ? delay : LONGEST_RETRY_MS;
    delay -= randombytes_uniform((uint32_t)delay / 4);
    delay = delay > receipt->retry_after ? delay : receipt->retry_after;
    sender->failures++;
    print_error("%s: %.*s was not delivered: %s; trying again in %.1f s", sender->name, TEXT_ARGS(id),
                receipt->problem, (double)delay / 1000);
    rest(sender, delay);
}

static Receipt send_notice(Sender *sender, const Notice *notice) {
    CLEANUP(message_deinit) Message message = {0};
    sender->compose(&message, notice, sender->credentials);
    return post(sender->poster, &message);
}

/* If it fails, it returns when it is time for another try. */
static bool deliver(Sender *sender, const Value *approval) {
    const SenderSettings *settings = sender->settings;
    Text id = value_text(value_get(approval, "id"));
    CLEANUP(buffer_deinit) Buffer link = {0};
    buffer_format(&link, "%.*s/?approval=%.*s", TEXT_ARGS(settings->public_url), TEXT_ARGS(id));
    Notice notice = {approval, settings->public_url.data ? buffer_text(&link) : NO_TEXT, settings->is_brief};
    Receipt receipt = send_notice(sender, &notice);
    sender->refusals += receipt.may_dislike_content;
    bool was_refused =
        receipt.may_dislike_content && sender->refusals >= REFUSALS_BEFORE_BRIEF && !notice.is_brief;
    /* At once, so that a destination that was only down still gets the whole message when it is back. */
    if (was_refused) {
        notice.is_brief = true;
        receipt = send_notice(sender, &notice);
    }
    if (!receipt.is_delivered) {
        back_off(sender, id, &receipt);
        return false;
    }
    sender->failures = sender->refusals = 0;
    print_error("%s: delivered %.*s%s", sender->name, TEXT_ARGS(id), was_refused ? ", in brief" : "");
    return true;
}

/* False if it stopped short. The rest is then read again, since it may have been decided or erased. */
static bool deliver_page(Sender *sender, const Value *approvals) {
    for (size_t i = 0; i < value_count(approvals); i++) {
        const Value *approval = value_at(approvals, i);
        bool is_sent = is_wanted(sender, approval);
        if (is_stopping(sender) || (is_sent && !deliver(sender, approval)))
            return false;
        place_advance(&sender->place, value_text(value_get(approval, "id")), opening_time(approval));
        if (is_sent || i + 1 == value_count(approvals))
            place_save(&sender->place);
    }
    return true;
}

/*
 * NULL if it failed. A new place goes straight to the oldest call that waits, past a history that may be
 * long.
 */
static const Value *read_page(Sender *sender) {
    const Place *place = &sender->place;
    CLEANUP(buffer_deinit) Buffer packed = {0};
    Group params = group_begin_map(&packed);
    group_string(&params, "status", place->is_new ? "pending" : NULL);
    group_string(&params, "after", *place->after ? place->after : NULL);
    group_integer(&params, "limit", place->is_new ? 1 : PAGE_ROWS);
    group_end(&params);
    return client_send(sender->client, "approvals", buffer_text(&packed))
               ? result_value(callwarden_last_result(sender->client))
               : NULL;
}

static void take_page(Sender *sender, const Value *page) {
    if (sender->misses_broker)
        print_error("%s: the broker answers again", sender->name);
    sender->misses_broker = false;
    const Value *approvals = value_get(page, "approvals");
    bool was_new = sender->place.is_new;
    sender->place.is_new = false;
    /* Going straight to a call that opened after the start would pass over those that ended before it. */
    if (was_new && value_count(approvals) && opening_time(value_at(approvals, 0)) >= sender->place.since)
        return;
    if (deliver_page(sender, approvals) && !was_new && !value_get(page, "next"))
        rest(sender, LOOK_EVERY_MS);
}

static void take_failure(Sender *sender, const callwarden_result *failure) {
    if (*sender->place.after && strcmp(callwarden_result_code(failure), "NOT_FOUND") == 0) {
        print_error(
            "%s: the store was pruned or replaced, and no longer has %s; sending what is waiting or newer",
            sender->name, sender->place.after);
        place_rewind(&sender->place);
        return;
    }
    if (!sender->misses_broker)
        print_error("%s: %s; it will keep trying", sender->name, callwarden_result_message(failure));
    sender->misses_broker = true;
    rest(sender, LOOK_EVERY_MS);
    /* A new client looks again for the socket that this user may open. */
    callwarden_free(sender->client);
    sender->client = callwarden_new(sender->settings->broker);
}

void *sender_run(void *context) {
    Sender *sender = context;
    sender->client = callwarden_new(sender->settings->broker);
    sender->poster = poster_new(sender->url, &sender->settings->give_up_at);
    while (!is_stopping(sender)) {
        const Value *page = read_page(sender);
        if (page)
            take_page(sender, page);
        else
            take_failure(sender, callwarden_last_result(sender->client));
    }
    callwarden_free(sender->client);
    curl_easy_cleanup(sender->poster);
    return NULL;
}
