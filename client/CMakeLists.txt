# One line for each part that is written in C.
add_subdirectory(c)
add_subdirectory(cli)
add_subdirectory(console)
add_subdirectory(mcp)
