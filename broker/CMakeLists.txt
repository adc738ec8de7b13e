pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3>=3.37)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
pkg_check_modules(pcre REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

file(GLOB sources CONFIGURE_DEPENDS policy/*.c decide/*.c ledger/*.c store/*.c store/sqlite/*.c methods/*.c
     server/*.c)
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/sqlite/*.sql)
embed_files(${CMAKE_CURRENT_BINARY_DIR}/sqlite_migrations.c SQLITE_MIGRATIONS ${migrations})

add_library(broker STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/sqlite_migrations.c)
target_link_libraries(broker PUBLIC proto PkgConfig::event PkgConfig::sqlite PkgConfig::yaml PkgConfig::pcre
                                    PkgConfig::sodium)
