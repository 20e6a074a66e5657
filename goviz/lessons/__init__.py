"""The course: its Markdown files, the recorded runs that they show, and the numbers that they quote."""
