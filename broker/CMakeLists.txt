pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3>=3.37)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
find_package(Threads REQUIRED)
pkg_check_modules(pcre REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

# Sets `migrations`. The parts of format 2 are joined, in the order of their names, into one migration.
function(find_migrations dialect)
  file(GLOB parts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/${dialect}/002/*.sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/${dialect})
  set(script "SELECT 1;\n")
  foreach(part IN LISTS parts)
    file(READ ${part} text)
    string(APPEND script "${text}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${joined}/002.sql CONTENT "${script}" @ONLY)
  configure_file(${PROJECT_SOURCE_DIR}/schema/${dialect}/001-initial.sql ${joined}/001.sql COPYONLY)
  set(migrations ${joined}/001.sql ${joined}/002.sql PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS policy/*/*.c policy/shell/*/*.c decide/*.c audit/*.c audit/mask/*.c ledger/*.c store/*.c store/sqlite/*.c
     methods/*.c server/*.c)
find_migrations(sqlite)
embed_files(${CMAKE_CURRENT_BINARY_DIR}/sqlite_migrations.c SQLITE_MIGRATIONS ${migrations})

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
  find_migrations(postgres)
  embed_files(${CMAKE_CURRENT_BINARY_DIR}/postgres_migrations.c POSTGRES_MIGRATIONS ${migrations})
  target_sources(broker PRIVATE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/postgres_migrations.c)
  target_include_directories(broker SYSTEM PRIVATE ${libpq_INCLUDE_DIRS})
  target_link_libraries(broker PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(broker PRIVATE store/postgres/absent.c)
endif()
