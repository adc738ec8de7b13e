pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3>=3.37)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1>=0.2)
pkg_check_modules(pcre REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8>=10.32)
find_package(Threads REQUIRED)

# embed_migrations(DIALECT SYMBOL) makes DIALECT_migrations.c. A migration is a numbered folder of schema/DIALECT, whose
# files are joined in the order of their names and run as one transaction.
function(embed_migrations dialect symbol)
  file(GLOB folders CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/${dialect}/*)
  foreach(folder IN LISTS folders)
    file(GLOB parts CONFIGURE_DEPENDS ${folder}/*.sql)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
    execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${parts} OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
    get_filename_component(number ${folder} NAME)
    file(CONFIGURE OUTPUT ${dialect}/${number}.sql CONTENT "@script@" @ONLY)
    list(APPEND migrations ${CMAKE_CURRENT_BINARY_DIR}/${dialect}/${number}.sql)
  endforeach()
  embed_files(${CMAKE_CURRENT_BINARY_DIR}/${dialect}_migrations.c ${symbol} ${migrations})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS policy/*/*.c policy/shell/*/*.c decide/*.c audit/*.c audit/mask/*.c ledger/*.c
     store/*.c store/sqlite/*.c methods/*.c server/*.c)
embed_migrations(sqlite SQLITE_MIGRATIONS)

add_library(broker STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/sqlite_migrations.c)
target_link_libraries(broker PUBLIC proto PkgConfig::event PkgConfig::sqlite PkgConfig::yaml PkgConfig::pcre
                                    PkgConfig::sodium Threads::Threads)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS commands/*.c)
add_executable(callwarden-broker ${sources})
target_link_libraries(callwarden-broker PRIVATE broker)

# Only libpq's header is needed here: the library is loaded when a PostgreSQL store is opened.
option(CALLWARDEN_POSTGRES "Support PostgreSQL as a store, if libpq 14 or later is found" ON)
pkg_check_modules(libpq libpq>=14)
if(CALLWARDEN_POSTGRES AND libpq_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS store/postgres/*.c)
  list(FILTER sources EXCLUDE REGEX /absent.c$)
  embed_migrations(postgres POSTGRES_MIGRATIONS)
  target_sources(broker PRIVATE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/postgres_migrations.c)
  target_include_directories(broker SYSTEM PRIVATE ${libpq_INCLUDE_DIRS})
  target_link_libraries(broker PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(broker PRIVATE store/postgres/absent.c)
endif()
