include(${CMAKE_CURRENT_LIST_DIR}/callwarden-targets.cmake)
