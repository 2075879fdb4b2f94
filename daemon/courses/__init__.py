"""A term: the timetable, courses and their codes, and stored lectures to read, correct and export."""
