#include "client/notify/sender.h"
#include "proto/base/paths.h"
#include "proto/base/system.h"
#include "proto/cli/command.h"
#include "proto/cli/terminal.h"

#include <pthread.h>
#include <signal.h>
#include <sodium.h>

enum {
    MAX_PUBLIC_URL_BYTES = 500,
    NAME_HASH_BYTES = 16,
    /* How long a stop waits for a message that is on its way, so that it is not sent twice. */
    LINGER_MS = 2000,
};

typedef struct Channel {
    const char *name, *variable;
    Compose *compose;
    /* Returns what is wrong with them, or NULL. */
    const char *(*read_credentials)(Arena *arena, TextList *credentials);
} Channel;

static bool is_visible_ascii(Text text, const char *but_for) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] <= ' ' || text.data[i] > '~' || strchr(but_for, text.data[i]))
            return false;
    return true;
}

static const char *read_webhook_keys(Arena *arena, TextList *keys) {
    const char *secrets = environment_value("CALLWARDEN_WEBHOOK_SECRET");
    return secrets && webhook_keys_read(secrets, arena, keys)
               ? NULL
               : "a webhook needs $CALLWARDEN_WEBHOOK_SECRET: whsec_ and at least 16 random bytes in base64";
}

static const char *read_ntfy_token(Arena *arena, TextList *tokens) {
    Text *token = arena_new(arena, sizeof *token);
    *token = text_of(environment_value("CALLWARDEN_NTFY_TOKEN"));
    *tokens = (TextList){token, token->data ? 1 : 0};
    return is_visible_ascii(*token, "") ? NULL : "$CALLWARDEN_NTFY_TOKEN must be one word of ASCII";
}

static const Channel CHANNELS[] = {
    {"webhook", "CALLWARDEN_WEBHOOK_URL", compose_webhook, read_webhook_keys},
    {"slack", "CALLWARDEN_SLACK_URL", compose_slack},
    {"ntfy", "CALLWARDEN_NTFY_URL", compose_ntfy, read_ntfy_token},
};

typedef struct Notifier {
    SenderSettings settings;
    Sender senders[COUNT_OF(CHANNELS)];
    size_t count;
} Notifier;

static const char *setting(const Invocation *invocation, const char *option, const char *variable) {
    return option_given(invocation, option) ? option_text(invocation, option) : environment_value(variable);
}

/* Each of these two returns what is wrong, or NULL. */
static const char *read_public_url(const Invocation *invocation, Text *url) {
    *url = text_of(setting(invocation, "public-url", "CALLWARDEN_PUBLIC_URL"));
    if (url->data &&
        (!url_is_http(url->data) || url->size > MAX_PUBLIC_URL_BYTES || !is_visible_ascii(*url, "?#<>|&\"")))
        return "--public-url must be the console's address with no query, such as "
               "https://approvals.example.com";
    while (url->size && url->data[url->size - 1] == '/')
        url->size--;
    return NULL;
}

static const char *read_destinations(const Invocation *invocation, Notifier *notifier) {
    for (const Channel *channel = CHANNELS; channel < CHANNELS + COUNT_OF(CHANNELS); channel++) {
        const char *url = setting(invocation, channel->name, channel->variable);
        if (!url)
            continue;
        if (!url_is_http(url))
            return text_format(invocation->arena, "--%s, or $%s, must be an https:// or http:// URL",
                               channel->name, channel->variable)
                .data;
        Sender *sender = &notifier->senders[notifier->count++];
        *sender = (Sender){&notifier->settings, channel->name, url, channel->compose};
        const char *problem = channel->read_credentials
                                  ? channel->read_credentials(invocation->arena, &sender->credentials)
                                  : NULL;
        if (problem)
            return problem;
    }
    return notifier->count ? NULL : "give at least one of --webhook, --slack and --ntfy";
}

/* Another URL, or other tiers, make another destination. The hash keeps the URL off the disk. */
static const char *place_name(const Sender *sender, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer destination = {0};
    buffer_add_text(&destination, text_of(sender->url));
    for (size_t i = 0; i < sender->settings->tiers.count; i++)
        buffer_format(&destination, "\n%s", sender->settings->tiers.items[i].data);
    unsigned char hash[NAME_HASH_BYTES];
    char hex[2 * sizeof hash + 1];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)destination.data, destination.size, NULL, 0);
    return text_format(arena, "%s-%s", sender->name, sodium_bin2hex(hex, sizeof hex, hash, sizeof hash)).data;
}

static bool open_places(const Invocation *invocation, Notifier *notifier) {
    CLEANUP(memory_release) char *usual = path_in_dir(invocation->dir, "notify");
    const char *folder = option_given(invocation, "state") ? option_text(invocation, "state") : usual;
    Arena *arena = invocation->arena;
    for (Sender *sender = notifier->senders; sender < notifier->senders + notifier->count; sender++) {
        Fault fault;
        if (!place_open(&sender->place, folder, place_name(sender, arena), arena, &fault)) {
            print_error("%s: %s", sender->name, fault.message);
            return false;
        }
    }
    return true;
}

static bool run_until_stopped(Notifier *notifier) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);

    pthread_t threads[COUNT_OF(CHANNELS)];
    size_t started = 0;
    notifier->settings.stop_bell = system_bell_open();
    while (notifier->settings.stop_bell >= 0 && started < notifier->count &&
           pthread_create(&threads[started], NULL, sender_run, &notifier->senders[started]) == 0)
        started++;
    if (started == notifier->count)
        sigwait(&stops, &(int){0});
    else
        print_error("cannot start a thread");
    notifier->settings.give_up_at = clock_millis(CLOCK_MONOTONIC) + LINGER_MS;
    system_bell_ring(notifier->settings.stop_bell);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return started == notifier->count;
}

static int notify(const Invocation *invocation) {
    if (sodium_init() < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        print_error("cannot start libsodium or libcurl");
        return EXIT_COULD_NOT_ASK;
    }
    Notifier notifier = {
        .settings = {.broker = CALLWARDEN_OPTIONS(.admin = true, .dir = invocation->dir,
                                                  .socket = option_text(invocation, "admin-socket")),
                     .tiers = option_list(invocation, "tiers"),
                     .is_brief = option_given(invocation, "brief")}};
    const char *misuse = read_destinations(invocation, &notifier);
    if (misuse || (misuse = read_public_url(invocation, &notifier.settings.public_url)))
        return usage_error(invocation, "%s", misuse);
    if (!open_places(invocation, &notifier))
        return EXIT_COULD_NOT_ASK;
    if (!notifier.settings.public_url.data)
        print_error("messages will have no link to the console: give --public-url");
    return run_until_stopped(&notifier) ? EXIT_DONE : EXIT_COULD_NOT_ASK;
}

static const Command NOTIFY_COMMAND = {
    .name = "notify",
    .summary = "Tell approvers when a call waits: by webhook, Slack or ntfy",
    .details =
        "It starts with what is waiting, runs until it is stopped, and goes on from there the next time.\n"
        "A webhook is signed with $CALLWARDEN_WEBHOOK_SECRET. A protected ntfy topic takes\n"
        "$CALLWARDEN_NTFY_TOKEN. Other users can read a command line, so give secret URLs in the variables.",
    .options = OPTIONS(
        {"webhook", OPTION_TEXT, "URL", "Post signed JSON there ($CALLWARDEN_WEBHOOK_URL)"},
        {"slack", OPTION_TEXT, "URL", "Post to this incoming webhook of Slack ($CALLWARDEN_SLACK_URL)"},
        {"ntfy", OPTION_TEXT, "URL", "Publish to this ntfy topic ($CALLWARDEN_NTFY_URL)"},
        {"public-url", OPTION_TEXT, "URL", "The console's address, for links ($CALLWARDEN_PUBLIC_URL)"},
        {"tiers", OPTION_LIST, "PATTERNS", "Only calls that one of these tiers holds"},
        {"brief", OPTION_FLAG, NULL, "Send nothing of the call but its tiers, its id and the link"},
        {"state", OPTION_TEXT, "FOLDER", "Where it keeps its place (notify in DIR)"},
        {"admin-socket", OPTION_TEXT, "PATH",
         "The admin or audit socket ($CALLWARDEN_ADMIN_SOCKET, or in DIR)"}),
    .run = notify,
};

static const Command ROOT = {
    .name = "callwarden",
    .summary = "The part of callwarden that sends notifications",
    .subcommands = (const Command *const[]){&NOTIFY_COMMAND, NULL},
};

int main(int argc, char **argv) {
    return command_main(&ROOT, argc, argv);
}
