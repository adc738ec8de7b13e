file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(fault-tests ${sources})
target_link_libraries(fault-tests PRIVATE support)
