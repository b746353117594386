"""The essay table that the Essays and Grades pages share, and its bulk actions."""
