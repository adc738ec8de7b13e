file(GLOB sources CONFIGURE_DEPENDS *.c)
embed_files(${CMAKE_CURRENT_BINARY_DIR}/starter_policy.c STARTER_POLICY ${CMAKE_CURRENT_SOURCE_DIR}/starter.yaml)
embed_files(${CMAKE_CURRENT_BINARY_DIR}/coding_agent_policy.c CODING_AGENT_POLICY
            ${PROJECT_SOURCE_DIR}/docs/examples/coding-agent.yaml)

add_executable(callwarden ${sources} ${CMAKE_CURRENT_BINARY_DIR}/starter_policy.c
                          ${CMAKE_CURRENT_BINARY_DIR}/coding_agent_policy.c)
target_link_libraries(callwarden PRIVATE client_objects client-common mcp)
