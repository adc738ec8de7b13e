-- The process that opened an approval, whose descendants may not decide it.
ALTER TABLE approval_rows ADD COLUMN opener INTEGER;
