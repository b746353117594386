"""Classification of messages, conversation turns and event traces."""
