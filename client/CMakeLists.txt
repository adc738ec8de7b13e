# One line for each part that is written in C.
