# A hook starts twice for each tool call, so it must bring no library of its own into the command.
file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(callwarden PRIVATE ${sources})
