"""Users, sign-in codes and API tokens."""
