"""The machine's feedback on submitted essays, offered to teachers as inline comments."""
