/* `-p` is a password to mysql, a port to ssh and nothing to mkdir, so these options count only after their
 * program. */
#include "broker/audit/mask/scan.h"

typedef enum Argument {
    ARGUMENT_PASSWORD,
    ARGUMENT_JOINED_PASSWORD, /* -pSECRET; after a blank comes something else */
    ARGUMENT_USER_AND_PASSWORD,
    ARGUMENT_COOKIES,
} Argument;

struct SecretOption {
    Text program;
    const char *option;
    Argument argument;
};

#define OPTION(program, option, argument)                                                                    \
    { {program, sizeof(program) - 1}, option, ARGUMENT_##argument }

/*
 * Sorted by program. `login` is that of docker, podman, helm, az and the like, and `secret` is gh's.
 */
static const SecretOption OPTIONS[] = {
    OPTION("7z", "-p", JOINED_PASSWORD),
    OPTION("curl", "-u", USER_AND_PASSWORD),
    OPTION("curl", "--user", USER_AND_PASSWORD),
    OPTION("curl", "-U", USER_AND_PASSWORD),
    OPTION("curl", "--proxy-user", USER_AND_PASSWORD),
    OPTION("curl", "-b", COOKIES),
    OPTION("http", "-a", USER_AND_PASSWORD),
    OPTION("https", "-a", USER_AND_PASSWORD),
    OPTION("ldapadd", "-w", PASSWORD),
    OPTION("ldapmodify", "-w", PASSWORD),
    OPTION("ldapsearch", "-w", PASSWORD),
    OPTION("login", "-p", PASSWORD),
    OPTION("mariadb", "-p", JOINED_PASSWORD),
    OPTION("mariadb-dump", "-p", JOINED_PASSWORD),
    OPTION("mongo", "-p", PASSWORD),
    OPTION("mongodump", "-p", PASSWORD),
    OPTION("mongorestore", "-p", PASSWORD),
    OPTION("mongosh", "-p", PASSWORD),
    OPTION("mosquitto_pub", "-P", PASSWORD),
    OPTION("mosquitto_sub", "-P", PASSWORD),
    OPTION("mysql", "-p", JOINED_PASSWORD),
    OPTION("mysqladmin", "-p", JOINED_PASSWORD),
    OPTION("mysqldump", "-p", JOINED_PASSWORD),
    OPTION("openssl", "-k", PASSWORD),
    OPTION("redis-cli", "-a", PASSWORD),
    OPTION("secret", "--body", PASSWORD),
    OPTION("smbclient", "-U", USER_AND_PASSWORD),
    OPTION("sqlcmd", "-P", PASSWORD),
    OPTION("ssh-keygen", "-N", PASSWORD),
    OPTION("ssh-keygen", "-P", PASSWORD),
    OPTION("sshpass", "-p", PASSWORD),
    OPTION("twine", "-p", PASSWORD),
    OPTION("unzip", "-P", PASSWORD),
    OPTION("zip", "-P", PASSWORD),
};

/* The first option of the program that the word names, or NULL. */
static const SecretOption *find_program(Text word) {
    const SecretOption *option = OPTIONS, *end = OPTIONS + COUNT_OF(OPTIONS);
    for (const SecretOption *high = end; option < high;) {
        const SecretOption *middle = option + (high - option) / 2;
        if (middle->program.data[0] < word.data[0])
            option = middle + 1;
        else
            high = middle;
    }
    for (; option < end && option->program.data[0] == word.data[0]; option++)
        if (text_equal(option->program, word))
            return option;
    return NULL;
}

void scan_note_program(TextScan *scan, Text word) {
    if (word.size > strlen("mosquitto_pub") || !is_in(word.data[0], "7cdehlmorstuwxz"))
        return;
    masker_spend(scan->masker, COUNT_OF(OPTIONS));
    scan->is_wrapped |= word_is_wrapper(word);
    const SecretOption *program = find_program(word);
    /* The -p of `sshpass -e ssh -p 22` is ssh's. */
    if (program || text_equal(word, TEXT("ssh")))
        scan->program = program;
}

/* A short option may have its argument joined to it, but the -key of openssl is not its -k. */
static const SecretOption *find_option(const SecretOption *program, Text word) {
    for (const SecretOption *option = program;
         option && option < OPTIONS + COUNT_OF(OPTIONS) && text_equal(option->program, program->program);
         option++)
        if (option->option[1] == '-' || text_is(option->program, "openssl")
                ? text_is(word, option->option)
                : text_starts_with(word, text_of(option->option)))
            return option;
    return NULL;
}

size_t scan_short_option(TextScan *scan, size_t start, size_t end) {
    Text text = scan->text;
    Text word = text_between(text, start, end);
    const SecretOption *option = find_option(scan->program, word);
    /* curl -sSu user:password */
    if (!option && is_letter(char_at(word, 1)) && word.data[word.size - 1] == 'u' &&
        find_option(scan->program, TEXT("-u")))
        return scan_user_and_password(scan, skip_while(text, end, is_blank));
    if (!option)
        return start;
    size_t after = start + strlen(option->option);
    size_t at = char_at(text, after) == '=' ? after + 1 : skip_while(text, after, is_blank);
    if (is_blank(char_at(text, after)) &&
        (option->argument == ARGUMENT_JOINED_PASSWORD || char_at(text, at) == '-'))
        return start;
    if (option->argument == ARGUMENT_USER_AND_PASSWORD)
        return scan_user_and_password(scan, at);
    return scan_value(scan, at, option->argument == ARGUMENT_COOKIES ? NAME_COOKIE : NAME_PASSWORD);
}

static bool is_before_operator(char c) {
    return !is_line_end(c) && !is_in(c, "|;&");
}

size_t scan_piped_password(TextScan *scan, size_t at) {
    Text text = scan->text;
    size_t pipe = skip_while(text, at, is_before_operator);
    size_t end = char_at(text, pipe) == '|' ? skip_while(text, pipe + 1, is_before_operator) : pipe;
    masker_spend(scan->masker, 2 * (end - at));
    Text reader = text_between(text, pipe, end);
    at += text_has_at(text, at, TEXT("-n ")) ? strlen("-n ") : 0;
    if (text_has(reader, TEXT("chpasswd")))
        return scan_user_and_password(scan, at);
    /* A shell that is given no command would run what it reads. */
    bool reads_password = text_has(reader, TEXT("--password-stdin")) ||
                          text_has(reader, TEXT("--with-token")) || text_has(reader, TEXT("sudo -S "));
    return reads_password && !text_has(reader, TEXT("sh ")) &&
                   !text_has_at(reader, reader.size - 2, TEXT("sh"))
               ? scan_value(scan, at, NAME_SECRET)
               : at;
}

size_t scan_option_argument(TextScan *scan, Text word) {
    const SecretOption *option = find_option(scan->program, word);
    if (!option || !text_is(word, option->option) || option->argument == ARGUMENT_JOINED_PASSWORD ||
        word_is_option(scan->text))
        return 0;
    if (option->argument != ARGUMENT_USER_AND_PASSWORD)
        return scan_whole_value(scan, 0, option->argument == ARGUMENT_COOKIES ? NAME_COOKIE : NAME_PASSWORD);
    const char *colon = memchr(scan->text.data, ':', scan->text.size);
    if (!colon || colon + 1 == scan->text.data + scan->text.size || colon[1] == '/')
        return scan_user_and_password(scan, 0);
    return scan_hide_extent(scan, (size_t)(colon + 1 - scan->text.data), scan->text.size, ENDS_ENCLOSED);
}
