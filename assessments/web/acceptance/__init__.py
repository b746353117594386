"""The page on which a teacher accepts machine scores unread."""
