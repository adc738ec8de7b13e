# An executable of its own: loading libcurl takes longer than all that a hook does.
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.66)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(callwarden-notify ${sources})
target_link_libraries(callwarden-notify PRIVATE client_objects PkgConfig::curl PkgConfig::sodium Threads::Threads)
add_dependencies(callwarden callwarden-notify)
