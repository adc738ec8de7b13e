# `cmake --build build --target bench` builds all that run.sh needs.
add_library(bench-wire STATIC wire.c)
target_link_libraries(bench-wire PUBLIC proto)

file(GLOB sources CONFIGURE_DEPENDS load/*.c)
file(GLOB scripts CONFIGURE_DEPENDS setups/*.lua)
embed_files(${CMAKE_CURRENT_BINARY_DIR}/redis_scripts.c REDIS_SCRIPTS ${scripts})
add_executable(bench-load ${sources} ${CMAKE_CURRENT_BINARY_DIR}/redis_scripts.c)
add_executable(bench-echo echo.c)
add_executable(bench-stall stall.c)
add_executable(bench-client clients/library.c)
target_link_libraries(bench-client PRIVATE libcallwarden)
add_executable(bench-mcp clients/mcp.c)

add_custom_target(bench)
foreach(program bench-load bench-echo bench-stall bench-client bench-mcp)
  target_link_libraries(${program} PRIVATE bench-wire)
  add_dependencies(bench ${program})
endforeach()
