package bench

allowed := {"search", "fetch_page", "send_email", "pay", "fs_read", "fs_write"}

denied := {"fs_delete", "shell"}

decision := "deny" if {
	not allowed[input.tool]
} else := "deny" if {
	denied[input.tool]
} else := "escalate" if {
	input.risk.amount >= 1000
} else := "allow"
