# One line for each part that is written in C.
add_subdirectory(mcp)
