/* Other people's text, on its way to a terminal, a spreadsheet or a program. */
#include "proto/cli/table.h"
#include "tests/support/suite.h"
#include "tests/support/values.h"

SUITE(cli_output);

static const char *escaped(const char *text, size_t max_width) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    terminal_escape(&out, text_of(text), max_width);
    return formatted("%s", buffer_string(&out));
}

/* The cells are a JSON array, two to a row. */
static const char *tabled(TableFormat format, const Value *cells) {
    CLEANUP(memory_release) char *printed = NULL;
    size_t size;
    FILE *stream = open_memstream(&printed, &size);
    Table *table = table_new(stream, format);
    table_column(table, "name", 8);
    table_column(table, "n", 0);
    for (size_t i = 0; i < value_count(cells); i++)
        table_add(table, value_at(cells, i), COLOUR_RED);
    table_finish(table);
    fclose(stream);
    return formatted("%s", printed);
}

Test(cli_output, what_could_drive_a_terminal_or_hide_is_escaped) {
    assert_string(escaped("a\033[2Jb\r\n\t\x7f", 0), "a\\u001b[2Jb\\r\\n\\t\\u007f");
    assert_string(escaped(string_at(json_value("['\\u009b\\u202e\\u2066\\u200b\\udb40\\udc41']"), "0"), 0),
                  "\\u009b\\u202e\\u2066\\u200b\\udb40\\udc41");
    assert_string(escaped("\x9b \xe2\x80", 0), "\\ufffd \\ufffd\\ufffd");
    assert_string(escaped("Zoë 東京 \\ 🙂", 0), "Zoë 東京 \\ 🙂");
}

Test(cli_output, a_cut_is_marked_and_splits_nothing) {
    assert_string(escaped("abcde", 5), "abcde");
    assert_string(escaped("abcdef", 5), "abcd…");
    assert_string(escaped("東京東京", 6), "東京…");
    assert_string(escaped("ab\033cd", 6), "ab…");
}

Test(cli_output, text_is_aligned_by_its_width_and_has_no_colour_in_a_file) {
    assert_string(tabled(TABLE_TEXT, json_value("['東京',1.5,'a\\nb',null,null,[1],'far too long',true]")),
                  "name      n\n"
                  "東京      1.5\n"
                  "a\\nb\n"
                  "          [1]\n"
                  "far too…  true\n");
    assert_string(tabled(TABLE_TEXT, NULL), "");
}

Test(cli_output, no_csv_cell_is_a_formula_but_numbers_stay_numbers) {
    assert_string(
        tabled(TABLE_CSV, json_value("['=1+1',-5,' @a','-5','+x','\\tx','a,\\\"b\\\"\\n','a;=b',null,'']")),
        "name,n\n\"'=1+1\",-5\n\"' @a\",\"'-5\"\n\"'+x\",\"'\tx\"\n\"a,\"\"b\"\"\n\",\"a;=b\"\n,\n");
    assert_string(tabled(TABLE_CSV, NULL), "name,n\n");
}

Test(cli_output, json_is_safe_to_show_and_reads_back_the_same) {
    const char *json = tabled(TABLE_JSON, json_value("['far too long\\u202e',1,null,2]"));
    assert_string(json, "[{\"name\":\"far too long\\u202e\",\"n\":1},\n{\"name\":null,\"n\":2}]\n");
    assert_like(json_parsed(json), "[{'name':'far too long\\u202e'},{'n':2}]");
    assert_string(tabled(TABLE_JSON, NULL), "[]\n");
}

Test(cli_output, a_long_table_is_printed_in_parts_under_one_heading) {
    const char *printed = tabled(TABLE_TEXT, json_value("[%s'last',1]", repeated("'row',1,", 40000)));
    assert_string(printed, formatted("name  n\n%slast  1\n", repeated("row   1\n", 40000)));
}
