# The parts of the callwarden command.
add_subdirectory(cli)
add_subdirectory(common)
add_subdirectory(console)
add_subdirectory(hook)
add_subdirectory(mcp)
add_subdirectory(notify)
