/* The `runs` test: what it takes apart, what it refuses to, and how its patterns match. */
#include "tests/unit/policy_fixture.h"

SUITE(shell_runs);

#define RESTRICT "rules: [{name: r, then: deny, when: {args: {command: {runs: [%s]}}}}]"
#define PERMIT "rules: [{name: r, then: deny, unless: {args: {command: {runs: [%s]}}}}]"

static bool applies(const Policy *policy, const char *line) {
    msgpack_object_kv member = {value_of_text(TEXT("command")), value_of_text(text_of(line))};
    Call call = call_of("sh", NULL);
    call.args = &(Value){.type = MSGPACK_OBJECT_MAP, .via.map = {1, &member}};
    return *clauses_met(policy, call);
}

static void expect_all(const Policy *policy, bool expected, const char *const *lines) {
    for (; *lines; lines++)
        cr_expect(applies(policy, *lines) == expected, "the rule %s: %.200s", expected ? "misses" : "meets",
                  *lines);
}

static const char *const *const HIDING = STRINGS(
    "git push", "a; git push", "a && git push", "a || git push", "a | git push", "a |& git push",
    "a & git push", "a\ngit push", "(git push)", "{ git push; }", "! git push", "a $(git push)",
    "a `git push`", "a \"x $(git push)\"", "a \"`git push`\"", "a <(git push)", "a >(git push)",
    "a > $(git push)", "X=$(git push)", "X=1 git push", ">log git push", "2>&1 git push", "git >log push",
    "g''it pu\"sh\"", "\\git p\\ush", "git $'push'", "git {push,x}", "git \\\n  push", "/usr/bin/git push",
    "./git push", "GIT push", "git -C app push", "git --no-pager -c user.name=x push",
    "a <<E\n$(git push)\nE", "a <<E\n`git push`\nE", "a <<-E\n\tx\n\tE\ngit push", "a <<< $(git push)",
    "a # x\ngit push", "a#; git push", "sh -c 'git push'", "bash -lc \"a; git push\"",
    "bash -e -o pipefail -c 'sh -c \"git push\"'", "env git push", "env -u A B=1 git push",
    "timeout -k 1 5 git push", "nice -n 5 nohup git push", "command git push", "exec git push",
    "time git push", "sudo -u me git push", "a | xargs git push", "a | xargs -n 1 -I{} git push {}",
    "find . -exec git push \\;", "find . -name x -execdir a {} + -ok git push ';'", "uv run git push",
    "bash -e git push", ". ./git push", "if a; then git push; fi",
    "if a; then b; elif c; then d; else git push; fi", "for x in a b; do git push; done",
    "for x in $(git push); do a; done", "while git push; do a; done", "x=push; git $x",
    "for x in pull push; do git $x; done", "git $x", "git p*", "a | xargs git", "[[ -n $(git push) ]]");

Test(shell_runs, a_command_is_found_wherever_it_stands) {
    expect_all(policy_of(RESTRICT, "git push"), true, HIDING);
    expect_all(policy_of(PERMIT, "a, b, c, d, git pull, find, sudo, uv, '[['"), true, HIDING);
    /* They are found, and not merely unclear. */
    expect_all(policy_of(PERMIT, "'*'"), false, HIDING);
}

Test(shell_runs, a_restriction_meets_the_script_or_module_that_a_runner_is_given) {
    const char *const *lines = STRINGS("yarn run git push", "bun run git -C app push", "python -m git push");
    expect_all(policy_of(RESTRICT, "git push"), true, lines);
    expect_all(policy_of(PERMIT, "yarn|bun run, python -m"), false, lines);
}

Test(shell_runs, text_is_not_a_command) {
    expect_all(policy_of(RESTRICT, "git push"), false,
               STRINGS("echo git push", "echo 'a; git push'", "echo \"a && git push\"", "echo '$(git push)'",
                       "echo \"\\$(git push)\"", "echo \\`git push\\`", "a # git push", "a \\; git push",
                       "cat <<'E'\n$(git push)\nE", "cat <<E\ngit push\nE", "cat <<\\E\n`git push`\nE",
                       "git stash push", "git commit -m push", "git commit -m \"$x\"", "git pushy",
                       "gitk push", "command -v git push", "X='git push'", "awk '{print \"git push\"}'",
                       "sed 's/x/git push/' f",
                       "git commit -m \"$(cat <<'EOF'\nIt's (not) a `git push`\nEOF\n)\"", "", " # nothing"));
}

Test(shell_runs, what_cannot_be_taken_apart_goes_against_the_call) {
    const char *const *lines = STRINGS(
        "a 'x", "a \"x", "a `x", "a $(x", "a |", "a &&", "(a", "a)", "; a", "a;;", "{ a }", "if a; then b",
        "a <", "$x", "x=a; $x", "$(a) b", "a* b", "{a,b}", "eval a", "a | sh", "sh <<E\na\nE",
        "bash /dev/stdin", "sh -c \"$x\"", "source <(a)", "a | xargs sh -c", "find . -exec sh -c 'a {}' \\;",
        "find . -exec {} \\;", "env -S 'a b'", "timeout $x a", "f() { a; }", "function f { a; }", "alias a=b",
        "trap a EXIT", "case x in x) a;; esac", "coproc a", "time { a; }", "time x=1 a", "hash -p b a",
        "shopt -s extglob", "set -k", "a\\\nb", "a $\\\n(b)", "a ${x:-`b`}", "a \"${x#$(b)}\"", "a ${!x}",
        "a ${x@P}", "a ${x[y]}", "a ${x:y}", "a ${x:=y}", "a $((x))", "a $[x]", "((x))", "x[ '$(b)' ]=1",
        "x=(a)", "a $'\\x41'", "a {$,}{x@P}", "a {x}>f", "a &>f b", "a >&f", "let x", "declare -i x",
        "printf -v x y", "printf \"$x\"", "read 'x[$(b)]'", "unset 'x[$(b)]'", "test -v 'x[$(b)]'", "[ $x ]",
        "[[ $x -eq 1 ]]", "[[ a || b ]]", "RANDOM=$x", "PATH=. a", "export PATH=.; a", "env PATH=. a",
        "read PATH", "for PATH in .; do a; done", "LD_PRELOAD=x.so a", "BASH_ENV=x bash -c a",
        "GIT_SSH_COMMAND=b git pull", "export $(a)", "IFS=/; a", "a <<E\nx", "a <<E\nE\\\n\nb\nE",
        "a $(b <<E\nx\nE)\nc\nE\n)", "a <<$x\n$x");
    expect_all(policy_of(RESTRICT, "nothing"), true, lines);
    expect_all(policy_of(PERMIT, "'*'"), true, lines);
}

Test(shell_runs, a_program_that_may_start_another_is_not_permitted_by_its_name) {
    const char *const *lines = STRINGS(
        "git -c core.pager=b log", "git -c alias.x=!b x", "git --exec-path=. status", "git rebase -x b",
        "git rebase --exe=b", "git fetch --upload-pack=b", "git grep -Ob x", "git submodule foreach b",
        "git bisect run b", "sed 1eb f", "sed 's/x/b/e' f", "sed -n -e p -e 'e b' f", "sed 's/[/]/x/;e' f",
        "sed -f script f", "sed \"$x\" f", "sed p $x", "awk 'BEGIN{system(\"b\")}'", "awk '{print | \"b\"}'",
        "awk '{\"b\" | getline}'", "awk '{print /;/ | \"b\"}'", "tar xf a.tar --to-command=b",
        "tar -I b -cf a.tar x", "tar cIf b a.tar x", "sort --compress-prog b f", "rg --pre b x",
        "rg x $(echo --pre=b)", "find . $x", "find \"$x\" b \\;", "go test -exec b", "watch b");
    const char *names = "git, sed, awk, tar, sort, rg, find, go, watch, echo";
    expect_all(policy_of(PERMIT, names), true, lines);
    expect_all(policy_of(RESTRICT, "b"), true, lines);
    expect_all(policy_of(PERMIT, names), false,
               STRINGS("git -c color.ui=never log", "sed -n '/e/,$p;s/e/e/g' f", "sed '2a e' f",
                       "sed -e 's|[^/]*||' -- \"$x\"", "awk '/a|b/ && $1 > 2 {print $1 \" | \" $2}'",
                       "tar czf a.tgz x", "rg --pretty -e --pre", "sort -k2 f", "find \"$x\" -name y",
                       "find . -name -exec"));
}

Test(shell_runs, a_pattern_that_permits_is_the_start_of_the_command) {
    const Policy *policy =
        policy_of(PERMIT, "git status|diff, cd, npm run test:*, ./build.sh, bin/*, python -m pytest");
    expect_all(policy, false,
               STRINGS("git status", "git diff --stat $x", "git -C app status", "/usr/bin/git status",
                       "cd app && git status", "CI=1 timeout 5 env A=b git status 2>&1",
                       "bash -c 'git status'", "npm run test:unit", "./build.sh -v", "bin/tool",
                       "python -m pytest -q", "GIT_PAGER=cat git diff", "x=1"));
    expect_all(policy, true,
               STRINGS("git", "git statusx", "git stash status", "GIT status", "./git status",
                       "/tmp/git status", "/usr/bin/../../tmp/git status", "./env git status",
                       "sudo git status", "git $x", "git s*", "npm run build", "build.sh", "bin/../../tool",
                       "python -c x -m pytest", "git status; ls", "env", ""));
}

Test(shell_runs, a_pattern_that_restricts_meets_options_in_any_place_and_spelling) {
    expect_all(policy_of(RESTRICT, "rm -rf"), true,
               STRINGS("rm -rf x", "rm -fr x", "rm x -r -f", "rm -vRf x", "rm --recursive --force x",
                       "rm --rec -f x", "rm $x"));
    expect_all(policy_of(RESTRICT, "rm -rf"), false, STRINGS("rm -r x", "rm -f rf", "rm *.o", "rm \"./$x\""));
    expect_all(policy_of(RESTRICT, "git push --force, kubectl delete, rm /etc/*, find -delete"), true,
               STRINGS("git push origin -f", "git push --forc", "kubectl -n prod delete x", "rm a /etc/b",
                       "find . -delete"));
    expect_all(policy_of(RESTRICT, "git push --force, kubectl delete, git branch -D, find -delete"), false,
               STRINGS("git push", "git add -f", "kubectl get delete", "git branch -d x",
                       "find . -depth -type l -ls"));
}

Test(shell_runs, a_list_of_words_is_one_command_without_a_shell) {
    const Policy *policy = policy_of(RESTRICT, "git push");
    static const struct {
        const char *command, *met;
    } CASES[] = {{"['git','push']", "r"},
                 {"['echo','$(git push)',';','git','push']", ""},
                 {"['bash','-lc','a; git push']", "r"},
                 {"[['ls'],['env','git','push']]", "r"},
                 {"[['ls'],['git','pull']]", ""},
                 {"['git status','git push']", "r"},
                 {"['git',5]", "r"},
                 {"5", "r"},
                 {"'a\\u0000b'", "r"},
                 {"[]", ""},
                 {"null", ""}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string(clauses_met(policy, call_of("sh", formatted("{'command':%s}", CASES[i].command))),
                      CASES[i].met);
}

Test(shell_runs, its_work_is_bounded) {
    const Policy *policy = policy_of(PERMIT, "'*'");
    const char *nested = "a";
    for (int i = 10; i < 40; i++)
        nested = formatted("sh -c \"$(cat <<'E%d'\n%s\nE%d\n)\"%s", i, nested, i, repeated(";a", 1000));
    cr_expect(applies(policy, nested));
    expect_all(
        policy, true,
        STRINGS(repeated("(", 100000), repeated("a $(", 100000), repeated("a;", 2000),
                repeated("env ", 10000), formatted("a %s", repeated("{a,b}", 40)), "a {1..999999}",
                repeated("a ", 500000), repeated("x", 2 << 20),
                formatted("if a; then b; %s fi", repeated("elif a; then b; ", 50000)),
                formatted("%s a; %s", repeated("for x in 1 2 3 4 5 6 7 8; do ", 20), repeated("done; ", 20)),
                formatted("x=ab; %s", repeated("x=$x$x; ", 100))));
    expect_all(policy, false,
               STRINGS(repeated("a;", 500),
                       formatted("cat > f <<'E'\n%sE", repeated("a line of a long file\n", 20000))));
}

Test(shell_runs, a_pattern_that_cannot_mean_what_it_says_is_an_error) {
    assert_contains(policy_error(text_of(formatted(RESTRICT, "a && b"))), "one simple command");
    assert_contains(policy_error(text_of(formatted(RESTRICT, "curl | sh"))), "choices for one word");
    assert_contains(policy_error(text_of(formatted(RESTRICT, ""))), "runs");
    assert_contains(policy_error(TEXT("rules: [{name: r, then: deny, when: {reads: ['**/.env']}}]")),
                    "without **");
    assert_contains(policy_error(TEXT("rules: [{name: r, then: deny, when: {writes: [./src]}}]")),
                    "start with /");
    assert_contains(
        joined_texts(policy_of("rules: [{name: r, then: deny, when: {reads: .env}}]")->warnings, ""),
        "reads_arg");
}
