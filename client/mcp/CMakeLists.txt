# The handling of single lines has no I/O, so that tests and fuzzers can link it alone.
add_library(mcp-lines STATIC answer.c host_line.c page.c server_line.c)
target_link_libraries(mcp-lines PUBLIC client-common)

add_library(mcp STATIC child.c command.c guard.c listing.c names.c proxy.c result_report.c stream.c tool_call.c)
target_link_libraries(mcp PUBLIC mcp-lines client_objects PkgConfig::event)
