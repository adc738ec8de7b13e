/*
 * An option that takes a value but is not listed does no harm: its value is judged as an operand. The reverse
 * would hide a file, so TAKES_TEXT lists only options that always take one, in GNU's and BSD's versions
 * alike.
 */
#include "broker/policy/shell/programs.h"

static const Program PROGRAMS[] = {
    {"echo true false : exit return shift break continue sleep seq yes expr basename dirname realpath "
     "readlink "
     "pwd ls stat df which type whereis whoami id uname hostname nproc uptime tr ps pgrep kill wait jobs "
     "umask "
     "ulimit getconf free",
     OPENS_NOTHING},
    {"wc du", OPENS_NOTHING, {[READS_FILE] = "--files0-from -X --exclude-from"}},
    {"date", OPENS_NOTHING, {[READS_FILE] = "-f --file", [TAKES_TEXT] = "-d --date", [ATTACHES] = "-I"}},
    {"tree",
     OPENS_NOTHING,
     {[WRITES_FILE] = "-o", [HIDES_FILES] = "-R --fromfile", [TAKES_TEXT] = "-I -P -L"}},
    {"fd fdfind",
     OPENS_NOTHING,
     {[STARTS_PROGRAM] = "-x -X --exec --exec-batch", [TAKES_TEXT] = "-e -t -E -d"}},
    {"cat tac nl rev od hexdump strings cmp comm paste join fold fmt expand unexpand column base64 cksum "
     "md5sum "
     "sha1sum sha256sum sha512sum shasum zcat less more nm ldd objdump readelf",
     READS},
    {"file", READS, {[HIDES_FILES] = "-C -f --compile --files-from"}},
    {"head tail", READS, {[TAKES_TEXT] = "-n -c --lines --bytes"}},
    {"cut", READS, {[TAKES_TEXT] = "-b -c -d -f --delimiter --fields"}},
    {"diff",
     READS,
     {[TAKES_TEXT] = "-I -L --label", [SKIPS_FILES] = "-x --exclude", [READS_FILE] = "--from-file --to-file"},
     .always_recurses = true},
    {"sort",
     READS,
     {[TAKES_TEXT] = "-k -t -S --key --field-separator",
      [WRITES_FILE] = "-o -T --output --temporary-directory",
      [STARTS_PROGRAM] = "--compress-program",
      [HIDES_FILES] = "--files0-from"}},
    {"uniq", READS_ONE_WRITES_NEXT, {[TAKES_TEXT] = "-f -s -w"}},
    {"xxd", READS_ONE_WRITES_NEXT, {[TAKES_TEXT] = "-l -c -g -s"}},
    {"jq", SEARCHES, {[READS_SCRIPT] = "-f --from-file", [TAKES_TEXT] = "--indent"}},
    {"grep egrep fgrep zgrep",
     SEARCHES,
     {[TAKES_TEXT] = "-A -B -C -m --max-count --after-context --before-context",
      [GIVES_SCRIPT] = "-e --regexp",
      [READS_SCRIPT] = "-f --file",
      [READS_FILE] = "--exclude-from",
      [ONLY_NAMES] = "--include",
      [SKIPS_FILES] = "--exclude",
      [SKIPS_FOLDERS] = "--exclude-dir",
      [RECURSES] = "-r -d --recursive --directories",
      [FOLLOWS_LINKS] = "-R -S --dereference-recursive"}},
    {"rg",
     SEARCHES,
     {[TAKES_TEXT] = "-A -B -C -m -t -T -j -M -r -E -d --type --type-not --max-count --max-depth --context "
                     "--color --sort --replace --max-columns --max-filesize",
      [GIVES_SCRIPT] = "-e --regexp",
      [READS_SCRIPT] = "-f --file",
      [READS_FILE] = "--ignore-file",
      [ONLY_NAMES] = "-g --glob --iglob",
      [FLAG] = "--files --ignore",
      [STARTS_PROGRAM] = "--pre --hostname-bin",
      [FOLLOWS_LINKS] = "-L --follow",
      [SEES_HIDDEN] = "-. -u --hidden --unrestricted --type-add"},
     .always_recurses = true},
    {"sed gsed",
     RUNS_SED,
     {[GIVES_SCRIPT] = "-e --expression", [READS_SCRIPT] = "-f --file", [ATTACHES] = "-i -I --in-place"}},
    {"awk gawk mawk nawk",
     RUNS_AWK,
     {[TAKES_TEXT] = "-F -v --field-separator --assign",
      [GIVES_SCRIPT] = "-e --source",
      [READS_SCRIPT] = "-f --file",
      [STARTS_PROGRAM] = "-i -l -E -W -D --include --load --exec --debug",
      [HIDES_FILES] = "-d -o -p --dump-variables --pretty-print --profile"}},
    {"tee rmdir unlink shred", WRITES},
    {"rm", WRITES, {[RECURSES] = "-r -R --recursive"}},
    {"mkdir", WRITES, {[TAKES_TEXT] = "-m --mode"}},
    {"touch", WRITES, {[TAKES_TEXT] = "-d -t -r --date --reference"}},
    {"truncate", WRITES, {[TAKES_TEXT] = "-s -r --size --reference"}},
    {"chmod chown chgrp", WRITES, {[RECURSES] = "-R --recursive", [HIDES_FILES] = "-L"}},
    {"mktemp", WRITES, {[WRITES_FILE] = "-p"}},
    {"cp",
     COPIES,
     {[TARGET_FOLDER] = "-t --target-directory",
      [RECURSES] = "-r -R -a --recursive --archive",
      [FOLLOWS_LINKS] = "-L --dereference",
      [CHANGES_MODE] = "-s -l --symbolic-link --link",
      [HIDES_FILES] = "-S --suffix --parents",
      [ATTACHES] = "--no-target-directory"}},
    {"mv",
     MOVES,
     {[TARGET_FOLDER] = "-t --target-directory",
      [HIDES_FILES] = "-S --suffix",
      [ATTACHES] = "--no-target-directory"}},
    {"ln",
     LINKS,
     {[TARGET_FOLDER] = "-t --target-directory",
      [HIDES_FILES] = "-S --suffix",
      [ATTACHES] = "--no-target-directory"}},
    {"tar gtar",
     ARCHIVES,
     {[TAKES_TEXT] = "--exclude --strip-components",
      [GIVES_SCRIPT] = "-f --file",
      [ENTERS_FOLDER] = "-C --directory",
      [READS_FILE] = "-X --exclude-from",
      [WRITES_FILE] = "-g --listed-incremental --index-file --volno-file",
      [FLAG] = "--list --create --checkpoint",
      [STARTS_PROGRAM] = "-I -F --to-command --use-compress-program --checkpoint-action --info-script "
                         "--new-volume-script --rsh-command --rmt-command",
      [HIDES_FILES] = "-T -P --files-from --absolute-names --remove-files --add-file --one-top-level",
      [FOLLOWS_LINKS] = "-h --dereference"}},
    {"apply_patch applypatch", PATCHES},
    {"zip", .options = {[STARTS_PROGRAM] = "-T --test --unzip-command", [HIDES_FILES] = "-r -R -@"}},
    {"rsync scp",
     .options = {[STARTS_PROGRAM] = "-e -S -o --rsh", [HIDES_FILES] = "-r -a --recursive --archive"}},
    {"make gmake",
     .options =
         {[TAKES_TEXT] = "-j -l", [READS_SCRIPT] = "-f --file --makefile", [STARTS_PROGRAM] = "-E --eval"}},
    {"cmake", .options = {[TAKES_TEXT] = "-D -G", [HIDES_FILES] = "-E -P"}},
    {"cc c++ gcc g++ clang clang++",
     .options = {[TAKES_TEXT] = "-I -L -D -l -W -f -m -isystem -std", [STARTS_PROGRAM] = "-wrapper"}},
    {"go", .options = {[TAKES_TEXT] = "-run -bench -skip", [STARTS_PROGRAM] = "-exec -toolexec -vettool"}},
    {"cargo", .options = {[STARTS_PROGRAM] = "--config"}},
    {"npm pnpm yarn", .options = {[STARTS_PROGRAM] = "--script-shell --node-options --shell-mode --editor"}},
    {"pytest", .options = {[TAKES_TEXT] = "-k -m"}},
    {"python python2 python3 pypy pypy3",
     INTERPRETS,
     {[TAKES_TEXT] = "-W -X", [CHANGES_MODE] = "-m -V -h --version --help", [HIDES_FILES] = "-c -i"}},
    {"node nodejs tsx ts-node",
     INTERPRETS,
     {[READS_FILE] = "-r --require --import --loader --experimental-loader --env-file",
      [CHANGES_MODE] = "-v -h --version --help --test",
      [HIDES_FILES] = "-e -p -i --eval --print --interactive"}},
    {"perl ruby php", INTERPRETS, {[CHANGES_MODE] = "-v --version", [HIDES_FILES] = "-e -E -r -M -i"}},
};

const Program *program_named(Text name) {
    static const Program UNKNOWN = {0};
    /* python3.12 */
    if (text_starts_with(name, TEXT("python3.")))
        name = TEXT("python3");
    for (size_t i = 0; i < COUNT_OF(PROGRAMS); i++)
        if (is_listed(PROGRAMS[i].names, name))
            return &PROGRAMS[i];
    return &UNKNOWN;
}
