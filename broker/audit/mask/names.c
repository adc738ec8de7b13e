/*
 * Names are compared folded: in lower case and without separators. The last term of a name decides, as in
 * English: `db_password` is a password, and `password_file` is a file.
 */
#include "broker/audit/mask/names.h"

#include "broker/audit/mask/words.h"
#include "broker/policy/match/pattern.h"

#include <assert.h>

enum {
    /* Of a longer name, only the end is read. */
    MAX_NAME = 128,
    LETTER_PAIRS = 26 * 26,
};

/* Where in a name a term counts. */
typedef enum Place {
    ANYWHERE,
    AT_END,
    LAST_WORD, /* `pin` in `card_pin` and `cardPin`, but not in `spin` */
} Place;

typedef struct Term {
    Text text;
    Place place;
    NameKind kind;
} Term;

#define TERM(text, place, kind)                                                                              \
    { {text, sizeof(text) - 1}, place, NAME_##kind }
#define SECRET(text, place) TERM(text, place, SECRET)
#define DESCRIPTIVE(text) TERM(text, LAST_WORD, DESCRIPTIVE)
#define ADDRESSEE(text) TERM(text, LAST_WORD, ADDRESSEE)

// clang-format off
static const Term TERMS[] = {
    TERM("password", ANYWHERE, PASSWORD), TERM("passwd", ANYWHERE, PASSWORD),
    TERM("passphrase", ANYWHERE, PASSWORD), TERM("mnemonic", AT_END, PASSWORD),
    TERM("seedphrase", AT_END, PASSWORD), TERM("recoveryphrase", AT_END, PASSWORD),
    TERM("authorization", AT_END, AUTHORIZATION), TERM("authorisation", AT_END, AUTHORIZATION),
    TERM("authorizationheader", AT_END, AUTHORIZATION), TERM("authheader", AT_END, AUTHORIZATION),
    TERM("auth", LAST_WORD, AUTHORIZATION), TERM("authentication", AT_END, AUTHORIZATION),
    TERM("cookie", AT_END, COOKIE), TERM("cookies", AT_END, COOKIE), TERM("cookieheader", AT_END, COOKIE),

    SECRET("secret", ANYWHERE), SECRET("credential", ANYWHERE), SECRET("creds", LAST_WORD),
    SECRET("token", AT_END), SECRET("tokenvalue", AT_END), SECRET("bearer", AT_END), SECRET("jwt", AT_END),
    SECRET("accesstoken", ANYWHERE), SECRET("refreshtoken", ANYWHERE), SECRET("authtoken", ANYWHERE),
    SECRET("apitoken", ANYWHERE), SECRET("apikey", ANYWHERE), SECRET("privatekey", ANYWHERE),
    SECRET("privkey", ANYWHERE), SECRET("accesskey", AT_END), SECRET("accountkey", AT_END),
    SECRET("appkey", AT_END), SECRET("applicationkey", AT_END), SECRET("authkey", AT_END),
    SECRET("clientkey", AT_END), SECRET("clientkeydata", AT_END), SECRET("encryptionkey", AT_END),
    SECRET("functionskey", AT_END), SECRET("hmackey", AT_END), SECRET("licensekey", AT_END),
    SECRET("masterkey", AT_END), SECRET("servicekey", AT_END), SECRET("sessionkey", AT_END),
    SECRET("sharedkey", AT_END), SECRET("signingkey", AT_END), SECRET("sshkey", AT_END),
    SECRET("subscriptionkey", AT_END), SECRET("psk", LAST_WORD), SECRET("pat", LAST_WORD),
    SECRET("pass", LAST_WORD), SECRET("dbpass", AT_END), SECRET("sshpass", AT_END), SECRET("storepass", AT_END),
    SECRET("keypass", AT_END), SECRET("requirepass", AT_END), SECRET("pwd", AT_END), SECRET("pw", LAST_WORD),
    SECRET("passcode", AT_END), SECRET("pin", LAST_WORD), SECRET("pincode", AT_END), SECRET("otp", LAST_WORD),
    SECRET("totp", AT_END), SECRET("otpcode", AT_END), SECRET("mfacode", AT_END), SECRET("authcode", AT_END),
    SECRET("authorizationcode", AT_END), SECRET("codeverifier", AT_END), SECRET("clientassertion", AT_END),
    SECRET("recoverycode", ANYWHERE), SECRET("backupcode", ANYWHERE), SECRET("sessid", AT_END),
    SECRET("jsessionid", AT_END), SECRET("amzsignature", AT_END), SECRET("googsignature", AT_END),
    SECRET("sig", LAST_WORD), SECRET("cardnumber", AT_END), SECRET("cardnum", AT_END), SECRET("cardno", AT_END),
    SECRET("ccnumber", AT_END), SECRET("ccnum", AT_END), SECRET("creditcard", AT_END), SECRET("cvv", AT_END),
    SECRET("cvc", AT_END), SECRET("securitycode", AT_END), SECRET("ssn", LAST_WORD),
    SECRET("socialsecuritynumber", AT_END), SECRET("adminpass", AT_END), SECRET("rootpass", AT_END),
    SECRET("smtppass", AT_END), SECRET("userpass", AT_END), SECRET("bindpw", AT_END), SECRET("rootpw", AT_END),
    SECRET("basicauth", AT_END), SECRET("consumerkey", AT_END), SECRET("deploykey", AT_END),
    SECRET("jwtkey", AT_END), SECRET("webhookkey", AT_END), SECRET("securityanswer", AT_END),
    SECRET("accesscode", AT_END), SECRET("verificationcode", AT_END),

    TERM("token", ANYWHERE, DOUBTFUL), TERM("key", LAST_WORD, DOUBTFUL), TERM("signature", AT_END, DOUBTFUL),
    TERM("session", AT_END, DOUBTFUL), TERM("secretid", AT_END, DOUBTFUL), TERM("card", LAST_WORD, DOUBTFUL),
    TERM("pan", LAST_WORD, DOUBTFUL), TERM("salt", LAST_WORD, DOUBTFUL),

    TERM("secretary", ANYWHERE, ORDINARY), TERM("passwordless", ANYWHERE, ORDINARY),
    TERM("publickey", AT_END, DESCRIPTIVE), TERM("idempotencykey", AT_END, DESCRIPTIVE),
    TERM("objectkey", AT_END, DESCRIPTIVE), TERM("cachekey", AT_END, DESCRIPTIVE),
    TERM("primarykey", AT_END, DESCRIPTIVE), TERM("partitionkey", AT_END, DESCRIPTIVE),
    DESCRIPTIVE("account"), DESCRIPTIVE("action"), DESCRIPTIVE("address"), DESCRIPTIVE("amount"),
    DESCRIPTIVE("args"), DESCRIPTIVE("argv"), DESCRIPTIVE("arn"), ADDRESSEE("bcc"), ADDRESSEE("cc"),
    DESCRIPTIVE("channel"), DESCRIPTIVE("cmd"), DESCRIPTIVE("command"), DESCRIPTIVE("commands"),
    DESCRIPTIVE("count"), DESCRIPTIVE("currency"), DESCRIPTIVE("database"), DESCRIPTIVE("destination"),
    DESCRIPTIVE("dir"), DESCRIPTIVE("domain"), DESCRIPTIVE("email"), DESCRIPTIVE("endpoint"),
    DESCRIPTIVE("exec"), DESCRIPTIVE("file"), DESCRIPTIVE("helper"), DESCRIPTIVE("host"),
    DESCRIPTIVE("hostname"), ADDRESSEE("hosts"), DESCRIPTIVE("id"), DESCRIPTIVE("length"),
    DESCRIPTIVE("method"), DESCRIPTIVE("name"), DESCRIPTIVE("path"), DESCRIPTIVE("payee"), DESCRIPTIVE("phone"),
    DESCRIPTIVE("policy"), DESCRIPTIVE("port"), DESCRIPTIVE("process"), DESCRIPTIVE("query"),
    ADDRESSEE("recipient"), ADDRESSEE("recipients"), DESCRIPTIVE("region"), DESCRIPTIVE("role"),
    DESCRIPTIVE("scope"), DESCRIPTIVE("script"), DESCRIPTIVE("server"), DESCRIPTIVE("sql"),
    DESCRIPTIVE("stdin"), DESCRIPTIVE("target"), ADDRESSEE("to"), DESCRIPTIVE("type"), DESCRIPTIVE("uri"),
    DESCRIPTIVE("url"), DESCRIPTIVE("user"), DESCRIPTIVE("username"),
};
// clang-format on
static_assert(COUNT_OF(TERMS) < UINT8_MAX, "a TermIndex numbers the terms in a byte");

/* Lists of the terms that start with the same two letters. Terms count from 1, and 0 ends a list. */
typedef struct TermIndex {
    bool is_built;
    uint8_t first[LETTER_PAIRS];
    uint8_t next[COUNT_OF(TERMS) + 1];
} TermIndex;

static size_t letter_pair(const char *letters) {
    return (size_t)(letters[0] - 'a') * 26 + (size_t)(letters[1] - 'a');
}

static const TermIndex *term_index(void) {
    static TermIndex index;
    for (size_t number = COUNT_OF(TERMS); !index.is_built && number; number--) {
        uint8_t *first = &index.first[letter_pair(TERMS[number - 1].text.data)];
        index.next[number] = *first;
        *first = (uint8_t)number;
    }
    index.is_built = true;
    return &index;
}

typedef struct Folded {
    char letters[MAX_NAME];
    bool starts_word[MAX_NAME];
    size_t size;
} Folded;

static bool is_separator(char c) {
    return !is_alphanumeric(c) && (unsigned char)c < 0x80;
}

static void fold(Text name, Folded *folded) {
    folded->size = 0;
    char before = ' ';
    for (size_t i = name.size > MAX_NAME ? name.size - MAX_NAME : 0; i < name.size; before = name.data[i++]) {
        char c = name.data[i];
        if (is_separator(c))
            continue;
        folded->starts_word[folded->size] = is_separator(before) || (is_upper(c) && !is_upper(before));
        folded->letters[folded->size++] = ascii_lower(c);
    }
}

Text mask_pattern(Text pattern, Arena *arena) {
    char *folded = arena_new(arena, pattern.size + 1);
    size_t size = 0;
    for (size_t i = 0; i < pattern.size; i++)
        if (pattern.data[i] == '*' || !is_separator(pattern.data[i]))
            folded[size++] = ascii_lower(pattern.data[i]);
    return (Text){folded, size};
}

static bool is_at(const Term *term, const Folded *name, size_t at, size_t end) {
    size_t room = end - at;
    if (term->place == ANYWHERE ? term->text.size > room : term->text.size != room)
        return false;
    return (term->place != LAST_WORD || name->starts_word[at]) &&
           memcmp(term->text.data, name->letters + at, term->text.size) == 0;
}

/* The term that ends last, and of those the longest, and of those the first in the table. */
static const Term *deciding_term(const Folded *name) {
    const TermIndex *index = term_index();
    size_t end = name->size, best_end = 0;
    while (end && is_digit(name->letters[end - 1]))
        end--;
    const Term *best = NULL;
    for (size_t at = 0; at + 1 < end; at++) {
        if (!is_lower(name->letters[at]) || !is_lower(name->letters[at + 1]))
            continue;
        for (size_t n = index->first[letter_pair(name->letters + at)]; n; n = index->next[n]) {
            const Term *term = &TERMS[n - 1];
            size_t term_end = at + term->text.size;
            if (term_end < best_end || !is_at(term, name, at, end))
                continue;
            /* `secret_key` is no less a secret than `secret`. */
            bool weakens = best && best->kind > NAME_DOUBTFUL && term->kind == NAME_DOUBTFUL &&
                           !text_is(term->text, "secretid");
            if (!weakens && term_end > best_end) {
                best = term;
                best_end = term_end;
            }
        }
    }
    return best;
}

NameKind name_kind(const MaskRules *rules, Text name, Work *work) {
    Folded folded;
    fold(name, &folded);
    Text letters = {folded.letters, folded.size};
    if (rules->reveal.count && patterns_match(rules->reveal, letters, SIDE_PERMITS, work) == TRUTH_YES)
        return NAME_REVEALED;
    Truth redacted =
        rules->redact.count ? patterns_match(rules->redact, letters, SIDE_PERMITS, work) : TRUTH_NO;
    if (redacted == TRUTH_UNCLEAR)
        work->left = 0;
    if (redacted != TRUTH_NO)
        return NAME_REDACTED;
    const Term *term = deciding_term(&folded);
    return term ? term->kind : NAME_ORDINARY;
}

bool name_holds_a_name(Text name) {
    return IS_ONE_OF(name, "name", "key", "header", "field", "label", "selector", "parameterkey");
}

bool name_holds_a_value(Text name) {
    return IS_ONE_OF(name, "value", "values", "parametervalue");
}
