# The handling of single lines has no I/O, so that tests and fuzzers can link it alone.
add_library(mcp-lines STATIC answer.c host_line.c page.c server_line.c span.c)
target_link_libraries(mcp-lines PUBLIC proto)
