# yaml-language-server: $schema=../policy.schema.json
# An assistant that reads the web and the inbox, and sends mail. A person is asked only about a new destination.

observe: ["tool:fetch_page"] # not trusted; reported so that an approver reads where an address came from

rules:
  - name: new-recipient
    when:
      tools: [send_email]
      args:
        to: {not_from: [user, "tool:search_contacts", "tool:read_mail#sender"]}
    then: approval
    reason: Nobody we trust gave this recipient

  - name: new-link
    when:
      tools: [send_email]
      args:
        body: {links_not_from: [user, "tool:search_contacts"]}
    then: approval
    reason: Nobody we trust gave this link
