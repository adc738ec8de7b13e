cmake_minimum_required(VERSION 3.22)
project(callwarden VERSION 0.2.0 DESCRIPTION "A policy broker for the tools that AI agents call" LANGUAGES C)

option(CALLWARDEN_PROGRAMS "Build the broker and the command, and not only libcallwarden" ${PROJECT_IS_TOP_LEVEL})
option(CALLWARDEN_TESTS "Build the tests and benchmarks" OFF)
option(CALLWARDEN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The path of a call is many small functions in many files.
if(PROJECT_IS_TOP_LEVEL)
  option(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE "Optimise across files" ON)
  add_compile_options($<$<C_COMPILER_ID:GNU>:--param=inline-unit-growth=300>)
endif()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE CALLWARDEN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Werror=implicit-function-declaration -Wno-missing-field-initializers -fstack-protector-strong)
# A broken invariant must stop the broker in a release too: one that has stopped allows nothing.
add_compile_options(-UNDEBUG)
add_link_options(-Wl,--as-needed -Wl,-z,relro,-z,now)
if(CALLWARDEN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
pkg_search_module(msgpack REQUIRED IMPORTED_TARGET msgpack-c>=3.3 msgpack>=3.3)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=2.6)

include(GNUInstallDirs)
include(proto/embed.cmake)

add_subdirectory(proto)
add_subdirectory(client/c)
if(CALLWARDEN_PROGRAMS)
  pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium>=1.0.18)
  pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent_core>=2.1.12)
  add_subdirectory(broker)
  add_subdirectory(client)
  add_subdirectory(broker/packaging)
endif()
if(CALLWARDEN_TESTS)
  add_subdirectory(tests)
endif()
