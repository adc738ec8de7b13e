# What several parts of the command share. A static library, so that each program links only what it uses.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(client-common STATIC ${sources})
target_link_libraries(client-common PUBLIC proto PkgConfig::event)
