file(GLOB sources CONFIGURE_DEPENDS *.c)

# Our own programs link this, which also gives them values.h.
add_library(client_objects STATIC ${sources})
target_link_libraries(client_objects PUBLIC proto)

add_library(libcallwarden SHARED $<TARGET_OBJECTS:client_objects>)
add_library(callwarden::callwarden ALIAS libcallwarden)
target_link_libraries(libcallwarden PRIVATE proto)
target_include_directories(libcallwarden INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(libcallwarden PROPERTIES OUTPUT_NAME callwarden EXPORT_NAME callwarden
                      VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER callwarden.h)
# Alone in a directory, so that a project which builds us as a part sees none of the private headers.
configure_file(callwarden.h include/callwarden.h COPYONLY)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(callwarden-config-version.cmake COMPATIBILITY SameMajorVersion)
# Relative, so that it is right under any --prefix.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(callwarden.pc.in callwarden.pc @ONLY)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/callwarden)
install(TARGETS libcallwarden EXPORT callwarden LIBRARY PUBLIC_HEADER)
install(EXPORT callwarden NAMESPACE callwarden:: FILE callwarden-targets.cmake DESTINATION ${package_dir})
install(FILES callwarden-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/callwarden-config-version.cmake
        DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/callwarden.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
