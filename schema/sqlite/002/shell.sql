-- How a command line was taken apart, as JSON. It is kept and erased with the arguments.
ALTER TABLE approval_args ADD COLUMN parts TEXT;
