"""Pages for sign-in and account management."""
