file(GLOB sources CONFIGURE_DEPENDS *.c)

# Our own programs link this, which also gives them values.h.
add_library(client_objects STATIC ${sources})
target_link_libraries(client_objects PUBLIC proto)

add_library(libcallwarden SHARED $<TARGET_OBJECTS:client_objects>)
add_library(callwarden::callwarden ALIAS libcallwarden)
target_link_libraries(libcallwarden PRIVATE proto)
target_include_directories(libcallwarden INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)
set_target_properties(libcallwarden PROPERTIES OUTPUT_NAME callwarden EXPORT_NAME callwarden
                      VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER callwarden.h)
# Alone in a directory, so that a project which builds us as a part sees none of the private headers.
configure_file(callwarden.h include/callwarden.h COPYONLY)
