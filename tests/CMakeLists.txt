pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion>=2.4)
pkg_check_modules(postgres REQUIRED IMPORTED_TARGET libpq>=14)

add_compile_definitions(SOURCE_DIR="${PROJECT_SOURCE_DIR}" BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC ${sources})
target_link_libraries(support PUBLIC proto PkgConfig::criterion PkgConfig::sqlite PkgConfig::postgres)

# Preloaded, so it runs before a sanitizer is ready.
add_library(shim MODULE support/shim/shim.c support/shim/disk.c)
target_compile_options(shim PRIVATE -fno-sanitize=all)
target_link_options(shim PRIVATE -fno-sanitize=all)
target_compile_definitions(support PRIVATE SHIM_LIBRARY="$<TARGET_FILE:shim>")
add_dependencies(support shim)

file(GLOB sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit-tests ${sources} bench/load/histogram.c)
target_link_libraries(unit-tests PRIVATE support broker mcp-lines)

# These drive the programs in bin/, so build those too.
file(GLOB sources CONFIGURE_DEPENDS integration/*.c)
add_executable(integration-tests ${sources})
target_link_libraries(integration-tests PRIVATE support client_objects)

# These need a cluster: see suites/postgres.sh.
file(GLOB sources CONFIGURE_DEPENDS postgres/*.c)
add_executable(postgres-tests ${sources})
target_link_libraries(postgres-tests PRIVATE support)

add_executable(languages-worker integration/languages/worker.c)
target_link_libraries(languages-worker PRIVATE libcallwarden)

add_subdirectory(bench)
add_subdirectory(faults)
add_subdirectory(fuzz)

# Built as a user's project would build it.
add_executable(example-event-loop ${PROJECT_SOURCE_DIR}/client/examples/event_loop.c)
target_link_libraries(example-event-loop PRIVATE callwarden::callwarden PkgConfig::event)
