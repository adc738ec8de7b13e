#include "broker/audit/mask/words.h"

enum {
    MIN_RANDOM = 16,
    MAX_COMMAND = 16,
};

bool text_has(Text text, Text part) {
    return text.size >= part.size && memmem(text.data, text.size, part.data, part.size);
}

bool word_is_one_of(Text word, const char *const *list) {
    for (char first = ascii_lower(char_at(word, 0)); *list; list++)
        if (**list == first && text_equal_folded(word, text_of(*list)))
            return true;
    return false;
}

/* A capital that starts a word is no change. */
static size_t count_changes(Text word) {
    size_t changes = 0;
    for (size_t i = 1; i < word.size; i++) {
        char before = word.data[i - 1], c = word.data[i];
        changes += is_alphanumeric(before) && is_alphanumeric(c) &&
                   (is_digit(before) != is_digit(c) || (is_lower(before) && is_upper(c)));
    }
    return changes;
}

bool word_looks_random(Text word) {
    return word.size >= MIN_RANDOM && count_changes(word) * 6 >= word.size;
}

static size_t count_of_kind(Text word, bool test(char)) {
    size_t count = 0;
    for (size_t i = 0; i < word.size; i++)
        count += test(word.data[i]);
    return count;
}

bool word_looks_generated(Text word) {
    return word_looks_random(word) || (word.size >= MIN_RANDOM / 2 && word.size < 2 * MIN_RANDOM &&
                                       count_changes(word) >= 2 && count_of_kind(word, is_upper) >= 2 &&
                                       count_of_kind(word, is_digit) && count_of_kind(word, is_lower));
}

bool word_looks_made_up(Text word) {
    if (word.size < 6 || word.size >= 20)
        return word.size >= 20;
    return count_of_kind(word, is_digit) || word.data[word.size - 1] == '=' ||
           (count_of_kind(word, is_upper) >= 3 && count_of_kind(word, is_lower));
}

bool word_is_card_number(Text word) {
    unsigned digits = 0, sum = 0;
    for (size_t i = word.size; i--;) {
        if (is_in(word.data[i], " -"))
            continue;
        if (!is_digit(word.data[i]))
            return false;
        unsigned term = (unsigned)(word.data[i] - '0') * (digits++ % 2 + 1);
        sum += term / 10 + term % 10;
    }
    return digits >= 13 && digits <= 19 && sum % 10 == 0;
}

/* Few of these are words of a language, or a passphrase that held one would show. */
static const char *const COMMANDS[] = {
    "apt",      "awk",     "aws",  "base64",    "bash",      "busybox",  "chmod",    "chown",
    "cp",       "crontab", "curl", "dd",        "doas",      "env",      "eval",     "exec",
    "gcloud",   "gh",      "git",  "halt",      "id",        "iptables", "kill",     "killall",
    "kubectl",  "ln",      "ls",   "mkfs",      "mv",        "nc",       "ncat",     "node",
    "npm",      "npx",     "perl", "php",       "pip",       "pkill",    "poweroff", "powershell",
    "printenv", "psql",    "pwsh", "python",    "python3",   "reboot",   "rm",       "rmdir",
    "rsync",    "scp",     "sed",  "sendmail",  "sh",        "shred",    "shutdown", "socat",
    "ssh",      "su",      "sudo", "systemctl", "terraform", "truncate", "wget",     "whoami",
    "xargs",    "zsh",     NULL};

/* A shell reads r\m and r''m as rm. */
bool word_is_command(Text word) {
    char name[MAX_COMMAND];
    size_t size = 0;
    for (size_t i = 0; i < word.size; i++) {
        if (size == sizeof name)
            return false;
        if (!is_in(word.data[i], "\\'\""))
            name[size++] = word.data[i];
    }
    return word_is_one_of((Text){name, size}, COMMANDS) || text_is(word, "DROP") || text_is(word, "DELETE");
}

bool word_is_wrapper(Text word) {
    return IS_ONE_OF(word, "doas", "env", "exec", "mail", "mailx", "rsync", "scp", "sendmail", "ssh", "su",
                     "sudo", "time", "watch", "xargs", "eval");
}

bool word_runs_text(Text word) {
    return IS_ONE_OF(word, "-c", "alias", "bash", "dash", "exec", "parallel", "popen", "sh", "ssh", "su",
                     "system", "trap", "watch", "xargs", "zsh");
}

bool word_is_option(Text word) {
    size_t dashes = text_starts_with(word, TEXT("--")) ? 2 : 1;
    return char_at(word, 0) == '-' && is_letter(char_at(word, dashes)) && !word_looks_random(word);
}

bool word_is_path(Text word) {
    size_t at = char_at(word, 0) == '@';
    /* One base64 text in 64 starts with a slash. */
    if (char_at(word, at) == '/')
        return skip_while(word, at, is_base64) < word.size || !word_looks_random(word);
    return text_has_at(word, at, TEXT("./")) || text_has_at(word, at, TEXT("../")) ||
           text_has_at(word, at, TEXT("~/")) ||
           (is_letter(char_at(word, 0)) && text_has_at(word, 1, TEXT(":\\")));
}

static bool is_variable_char(char c) {
    return is_upper(c) || is_digit(c) || c == '_';
}

bool word_is_variable(Text word) {
    return skip_while(word, 0, is_variable_char) == word.size && !count_of_kind(word, is_digit);
}

static bool is_member_char(char c) {
    return is_letter(c) || c == '_' || c == '.';
}

bool word_is_reference(Text word) {
    if (text_starts_with(word, TEXT("${")) || text_starts_with(word, TEXT("{{")))
        return true;
    if (char_at(word, 0) == '$') {
        size_t end = skip_while(word, 1, is_variable_char);
        return is_upper(char_at(word, 1)) && (end == word.size || word.data[end] == '/');
    }
    Text owner = {word.data, skip_while(word, 0, is_letter)};
    return char_at(word, owner.size) == '.' && skip_while(word, 0, is_member_char) == word.size &&
           IS_ONE_OF(owner, "args", "config", "env", "options", "os", "process", "self", "settings", "this",
                     "var");
}

static bool is_host_char(char c) {
    return is_word_char(c) || c == '.' || (unsigned char)c >= 0x80;
}

static bool is_user_char(char c) {
    return is_host_char(c) || c == '+';
}

static bool is_ipv4(Text host) {
    size_t at = 0;
    for (int part = 0; part < 4; part++, at++) {
        size_t digits = at < host.size ? text_count_digits(host, at) : 0;
        at += digits;
        if (!digits || digits > 3 || char_at(host, at) != (part < 3 ? '.' : '\0'))
            return false;
    }
    return true;
}

/* `hunter.two` could be a host as well, so the last label must be a likely one. */
static bool is_host(Text host) {
    if (char_at(host, host.size - 1) == '.')
        host.size--;
    size_t start = host.size;
    while (start && is_letter(host.data[start - 1]))
        start--;
    Text last = text_between(host, start, host.size);
    if (start < 2 || host.data[start - 1] != '.')
        return is_ipv4(host) || text_is(host, "localhost");
    return (last.size == 2 && is_lower(last.data[0]) == is_lower(last.data[1])) ||
           IS_ONE_OF(last, "app", "biz", "click", "cloud", "club", "com", "corp", "dev", "edu", "email",
                     "example", "gov", "info", "internal", "invalid", "lan", "link", "live", "local", "mil",
                     "net", "onion", "online", "org", "page", "pro", "run", "shop", "site", "space", "store",
                     "tech", "test", "top", "website", "xyz", "zip");
}

size_t word_host_size(Text word) {
    size_t start = skip_while(word, 0, is_user_char);
    start = char_at(word, start) == '@' ? start + 1 : 0;
    size_t end = skip_while(word, start, is_host_char);
    bool ends_well = end == word.size || is_in(word.data[end], ":/?#\\'\"");
    return ends_well && is_host(text_between(word, start, end)) ? end : 0;
}

bool word_is_address(Text word) {
    return word_host_size(word) || text_has(word, TEXT("://"));
}
