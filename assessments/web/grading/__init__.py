"""Pages for calibration, review and release."""
