"""The steps of erasing a student. `services.privacy` runs them in order."""
