pkg_check_modules(evhttp REQUIRED IMPORTED_TARGET libevent_extra>=2.1.12)

file(GLOB page CONFIGURE_DEPENDS page/*)
embed_files(${CMAKE_CURRENT_BINARY_DIR}/page.c PAGE_FILES ${page})

add_library(console STATIC gate.c relay.c reply.c ui.c ${CMAKE_CURRENT_BINARY_DIR}/page.c)
target_link_libraries(console PUBLIC client_objects client-common PkgConfig::evhttp PkgConfig::event PkgConfig::sodium)
target_link_libraries(callwarden PRIVATE console)
