# Side by side, because the first runs the others.
install(TARGETS callwarden callwarden-broker callwarden-notify)
install(FILES callwarden.service callwarden-console.service callwarden-metrics.service callwarden-notify.service
        DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME callwarden.conf)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME callwarden)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

# The man page is what the programs say of themselves, so they must be able to run here.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT callwarden.1 DEPENDS callwarden callwarden-broker callwarden-notify manual.sh commands.sh
                     VERBATIM
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh $<TARGET_FILE:callwarden> callwarden.1)
  add_custom_target(manual ALL DEPENDS callwarden.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/callwarden.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
